"""The API server's flags, files and volumes for audit logging and OIDC."""

import hashlib
from typing import NamedTuple

from ..spec import Plan
from ..spec.api_server import Audit, Oidc
from ..spec.values import MIB
from .documents import Document, to_yaml

AUDIT_LOGS = "/var/log/kubernetes/audit"

_SENSITIVE = [
    {"group": "", "resources": ["secrets", "configmaps", "serviceaccounts/token"]},
    {"group": "authentication.k8s.io", "resources": ["tokenreviews"]},
]


class Extras(NamedTuple):
    flags: dict[str, str]
    files: dict[str, str]
    volumes: list[Document]


def extras(plan: Plan, folder: str) -> Extras:
    """`folder` is one that the API server's pod already has."""
    found = Extras({}, {}, [])

    def add_file(flag: str, text: str) -> None:
        # Named after its content, so that a pod that fails with a new one is put back with the old one.
        path = f"{folder}/{flag.removesuffix('-file')}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        found.flags[flag], found.files[path] = path, text

    if (audit := plan.spec.audit).enabled:
        add_file("audit-policy-file", to_yaml(audit_policy(audit)))
        found.flags.update(_audit_flags(audit))
        found.volumes.append(
            {"name": "audit", "hostPath": AUDIT_LOGS, "mountPath": AUDIT_LOGS, "pathType": "DirectoryOrCreate"}
        )
    if oidc := plan.spec.oidc:
        found.flags.update(_oidc_flags(oidc))
        if oidc.ca_certificate:
            add_file("oidc-ca-file", oidc.ca_certificate)
    return found


def audit_policy(audit: Audit) -> Document:
    own_parts = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]
    heartbeats = {"resources": [{"group": "coordination.k8s.io", "resources": ["leases"]}], "verbs": ["get", "update"]}
    rules = [
        {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*"]},
        {"level": "None", "users": own_parts, **heartbeats},
        {"level": "None", "userGroups": ["system:nodes"], **heartbeats},
        {"level": "Metadata", "resources": _SENSITIVE},
        {"level": "Metadata", "verbs": ["get", "list", "watch"]},
        {"level": audit.level},
    ]
    policy: Document = audit.policy or {"omitStages": ["RequestReceived"], "rules": rules}
    return {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", **policy}


def _audit_flags(audit: Audit) -> dict[str, str]:
    return {
        "audit-log-path": f"{AUDIT_LOGS}/audit.log",
        "audit-log-maxsize": str(audit.file_size // MIB),
        "audit-log-maxbackup": str(audit.keep_files),
        "audit-log-maxage": str(audit.keep_days),
    }


def _oidc_flags(oidc: Oidc) -> dict[str, str]:
    return {
        "oidc-issuer-url": oidc.issuer,
        "oidc-client-id": oidc.client_id,
        "oidc-username-claim": oidc.username_claim,
        "oidc-groups-claim": oidc.groups_claim,
        "oidc-username-prefix": oidc.prefix,
        "oidc-groups-prefix": oidc.prefix,
        "oidc-signing-algs": "RS256,RS384,RS512,ES256,ES384,ES512,PS256,PS384,PS512",
    }

"""kube-router's firewall, which enforces NetworkPolicy on the pod networks that have no enforcement of their own."""

import hashlib
import json

from ..spec import Plan
from .documents import Document

NAME = "kubehatch-network-policy"
IMAGE = "docker.io/cloudnativelabs/kube-router:v2.12.1"
DIGEST = "kubehatch.io/digest"

_RBAC = "rbac.authorization.k8s.io"
ACCOUNT = f"/api/v1/namespaces/kube-system/serviceaccounts/{NAME}"
ROLE = f"/apis/{_RBAC}/v1/clusterroles/{NAME}"
BINDING = f"/apis/{_RBAC}/v1/clusterrolebindings/{NAME}"
DAEMONS = f"/apis/apps/v1/namespaces/kube-system/daemonsets/{NAME}"

_WATCHED = frozendict(
    {
        "": ["namespaces", "nodes", "pods", "services"],
        "discovery.k8s.io": ["endpointslices"],
        "networking.k8s.io": ["networkpolicies"],
    }
)
# Its /healthz is good before any rule exists, and stays so when they fail to load. This rule comes with the policies.
_RULES_ARE_LOADED = [
    *("iptables", "--check", "KUBE-ROUTER-FORWARD"),
    *("--match", "comment", "--comment", "rule to explicitly ACCEPT traffic that comply to network policies"),
    *("--match", "mark", "--mark", "0x20000/0x20000", "--jump", "ACCEPT"),
]


def is_wanted(plan: Plan) -> bool:
    return plan.spec.network.policy and plan.spec.network.cni in ("routed", "flannel")


def digest(plan: Plan) -> str:
    """Changes with the pods, in a later release too."""
    return hashlib.sha256(json.dumps(_pod(plan)).encode()).hexdigest()[:12] if is_wanted(plan) else "off"


def objects(plan: Plan) -> dict[str, Document]:
    """By path, each after what it needs."""
    rules = [
        {"apiGroups": [group], "resources": kinds, "verbs": ["get", "list", "watch"]}
        for group, kinds in _WATCHED.items()
    ]
    labels = {"k8s-app": NAME}
    daemons = {
        "selector": {"matchLabels": labels},
        # The rules outlive the pod, so all may restart at once, and a dead node holds up no other.
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "100%"}},
        "template": {"metadata": {"labels": labels, "annotations": {DIGEST: digest(plan)}}, "spec": _pod(plan)},
    }
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME},
        "subjects": [{"kind": "ServiceAccount", "namespace": "kube-system", "name": NAME}],
    }
    parts: dict[str, tuple[str, str, Document]] = {
        ACCOUNT: ("v1", "ServiceAccount", {}),
        ROLE: (f"{_RBAC}/v1", "ClusterRole", {"rules": rules}),
        BINDING: (f"{_RBAC}/v1", "ClusterRoleBinding", binding),
        DAEMONS: ("apps/v1", "DaemonSet", {"spec": daemons}),
    }
    return {
        path: {"apiVersion": version, "kind": kind, "metadata": {"name": NAME}, **fields}
        for path, (version, kind, fields) in parts.items()
    }


def _pod(plan: Plan) -> Document:
    flags = {
        "run-router": "false",
        "run-service-proxy": "false",
        "run-firewall": "true",
        # Through the API's Service, it would have to wait for kube-proxy.
        "master": f"https://{plan.endpoint}",
        "service-cluster-ip-range": plan.spec.network.service_cidr,
        "service-node-port-range": plan.spec.extra_args.api_server.get("service-node-port-range", "30000-32767"),
        "health-addr": "127.0.0.1",
    }
    patience = {"timeoutSeconds": 5 * plan.slowdown}
    container = {
        "name": "kube-router",
        "image": IMAGE,
        "args": [f"--{name}={value}" for name, value in flags.items()],
        "env": [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
        "startupProbe": patience
        | {"exec": {"command": _RULES_ARE_LOADED}, "periodSeconds": plan.slowdown, "failureThreshold": 300},
        "livenessProbe": patience
        | {"httpGet": {"host": "127.0.0.1", "port": 20244, "path": "/healthz"}, "periodSeconds": 60},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "xtables-lock", "mountPath": "/run/xtables.lock"}],
    }
    return {
        "containers": [container],
        "serviceAccountName": NAME,
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"operator": "Exists"}],
        "terminationGracePeriodSeconds": 2,
        "volumes": [{"name": "xtables-lock", "hostPath": {"path": "/run/xtables.lock", "type": "FileOrCreate"}}],
    }

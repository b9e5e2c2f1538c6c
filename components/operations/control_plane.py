"""Steps that only control planes and etcd nodes have: their static pods, keys and services."""

import zlib

from ..render import api_server, kubeadm
from ..render.documents import to_yaml
from ..render.kubeadm import PKI
from ..spec import Node, Plan, Role
from ..transport import Step
from . import systems
from .pki import CA_LIFE, Keys

STATE = "/etc/kubehatch"
KUBEADM_CONFIGURATION = f"{STATE}/kubeadm.yaml"
APPROVAL_PERIOD = 60
_FIRST_RUN = frozendict(renew=30, approve=APPROVAL_PERIOD, snapshot=600)
"""Seconds after a boot, so that a node that never stays up for a whole period still does each job."""


def static_pods(plan: Plan, node: Node, keys: Keys) -> Step:
    is_etcd = node.role is Role.ETCD
    # A member that has its data ignores the list of peers, so a change of peers need not restart it.
    alone = {node.name: str(node.address)}
    documents = kubeadm.etcd_documents(plan, node, alone, "existing") if is_etcd else kubeadm.init_documents(plan, node)
    # Taints change through the API, and are no reason to roll a node.
    documents[0]["nodeRegistration"].pop("taints")
    files = kubeadm.patch_files(plan, node) | {KUBEADM_CONFIGURATION: to_yaml(*documents)}
    files |= {} if is_etcd else api_server.extras(plan, PKI).files
    if (existing := plan.spec.etcd.existing) and not is_etcd:
        files |= {
            f"{PKI}/etcd/ca.crt": existing.ca_certificate,
            f"{PKI}/external-etcd-client.crt": existing.certificate,
            f"{PKI}/external-etcd-client.key": existing.key.get_secret_value(),
        }
    values = systems.identity(node, keys) | {
        "PHASES": ["control-plane all"] * (not is_etcd) + ["etcd local"] * (node in plan.etcd_members),
    }
    return Step("configure-pods", values, files, plan.deadline("join"))


def authorities(plan: Plan, node: Node, keys: Keys) -> dict[str, str]:
    """The keys that kubeadm finds in place, and so does not make or fetch."""
    pairs = {"etcd/ca": keys.etcd_ca} if node in plan.etcd_members else {}
    files = {}
    if node.role is Role.CONTROL_PLANE:
        pairs |= {"ca": keys.ca, "front-proxy-ca": keys.front_proxy_ca}
        files = {
            f"{PKI}/sa.key": keys.service_account_key,
            f"{PKI}/sa.pub": keys.service_account_public_key,
            kubeadm.ENCRYPTION: to_yaml(kubeadm.encryption_configuration(keys.encryption_key)),
        }
        if plan.etcd_nodes:
            # kubeadm does not renew an external etcd's client certificate, so it lasts as long as its CA.
            pairs["external-etcd-client"] = keys.etcd_ca.issue(f"kube-apiserver-{node.name}", CA_LIFE)
            files[f"{PKI}/etcd/ca.crt"] = keys.etcd_ca.certificate
    for name, pair in pairs.items():
        files |= {f"{PKI}/{name}.crt": pair.certificate, f"{PKI}/{name}.key": pair.key}
    return files


def services(plan: Plan, node: Node, keys: Keys) -> Step:
    validity, snapshots = plan.spec.certificates.validity, plan.spec.etcd.snapshots
    timers = {"renew": min(validity // 30, 3600)}
    if node.role is Role.CONTROL_PLANE:
        timers["approve"] = APPROVAL_PERIOD * plan.slowdown
    if node in plan.etcd_members and snapshots.keep:
        timers["snapshot"] = snapshots.every
    # Renewal is due with between 30% and 50% of the life left; the exact moment is the node's own.
    margin = validity * (300 + zlib.crc32(node.name.encode()) % 200) // 1000
    files = {
        f"{STATE}/services/values/RENEW_WITHIN": str(margin),
        f"{STATE}/services/values/VALIDITY": str(validity),
        f"{STATE}/services/values/KEEP_SNAPSHOTS": str(snapshots.keep if node in plan.etcd_members else 0),
    }
    virtual_ip = plan.virtual_ip if node.role is Role.CONTROL_PLANE else None
    if virtual_ip:
        parameters = {
            "VIRTUAL_IP": virtual_ip,
            # Differs between any two addresses of a /24, and between the same address of neighbouring ones.
            "ROUTER_ID": int(virtual_ip) % 255 + 1,
            "ADDRESS": node.address,
            "ADVERT": 0.4 * plan.slowdown,
            "CHECK": plan.slowdown**2,
        }
        files[f"{STATE}/virtual-ip.conf"] = "".join(f"${name}={value}\n" for name, value in parameters.items())
    values = systems.identity(node, keys) | {
        "VIRTUAL_IP": str(virtual_ip or ""),
        "FOUNDING": "",
        "TIMERS": [f"{job}:{min(period, _FIRST_RUN[job])}:{period}" for job, period in timers.items()],
    }
    return Step("services", values, files, plan.deadline("join"))

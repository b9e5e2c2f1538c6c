"""The one table that says what a change to each setting does to a running cluster."""

import re
from enum import StrEnum
from typing import NamedTuple


class Effect(StrEnum):
    IN_PLACE = "in place"
    ROLLING = "rolling"
    REBUILDS = "rebuilds a node"
    """The node loses its disk, so `up` refuses; `kubehatch replace NODE` does it."""
    REFUSED = "refused"


class Row(NamedTuple):
    effect: Effect
    reason: str
    reaches: str = "all"
    """Whom a rolling change visits: `all`, `linux`, `linux members`, `control planes`, `etcd members`,
    `servers` (both of those), the nodes that hold the `patch`, or the `node` itself."""


_NEW_CLUSTER = "build a new stack, and move the workloads to it"
_ONLY_LOGIN = Row(Effect.IN_PLACE, "only kubehatch's own login changes")
_MEMBERSHIP = Row(Effect.IN_PLACE, "nodes join or leave")
_RESIZE = Row(Effect.ROLLING, "the VM is drained and restarted, and keeps its data", "node")
_CONTROL_PLANE = Row(Effect.ROLLING, "its control plane restarts", "control planes")
_ETCD = Row(Effect.ROLLING, "its etcd restarts", "etcd members")
_HOST = Row(Effect.ROLLING, "containerd may restart; pods keep running", "all")
_KUBELET = Row(Effect.ROLLING, "its kubelet restarts; pods keep running", "all")
_SERVERS = Row(Effect.ROLLING, "its resolver and its clock follow; other pods than CoreDNS keep running", "all")
_MOVES = Row(Effect.REBUILDS, "a disk cannot move to another hypervisor")
_FIXED_TO_HYPERVISOR = Row(Effect.REFUSED, "its VMs and their disks cannot move; rebuild them on another hypervisor")

# NODE stands for a pool, or for one VM or host in it. A row covers its key and all keys below it.
TABLE: frozendict[str, Row] = frozendict(
    {
        "spec": _MEMBERSHIP,
        "absent": _MEMBERSHIP,
        "NODE.count": _MEMBERSHIP,
        "kubernetesVersion": Row(Effect.ROLLING, "control planes upgrade one at a time, then drained workers"),
        "NODE.labels": Row(Effect.IN_PLACE, "labels change through the API"),
        "NODE.taints": Row(Effect.IN_PLACE, "taints change through the API"),
        "NODE.schedulable": Row(Effect.IN_PLACE, "taints change through the API"),
        "NODE.cpus": _RESIZE,
        "NODE.memory": _RESIZE,
        "NODE.disk": _RESIZE,
        "NODE.extraDisks": _RESIZE,
        "NODE.image": Row(Effect.REBUILDS, "a disk cannot move to another image"),
        "image": Row(Effect.REBUILDS, "a disk cannot move to another image"),
        "NODE.os": Row(Effect.REBUILDS, "a node cannot change its operating system"),
        "NODE.address": Row(Effect.REBUILDS, "a node's certificates and pod subnet follow from its address"),
        "NODE.firstAddress": Row(Effect.REBUILDS, "a node's certificates and pod subnet follow from its address"),
        "NODE.hostKey": _ONLY_LOGIN,
        "NODE.ssh": _ONLY_LOGIN,
        "NODE.winrm": _ONLY_LOGIN,
        "ssh": _ONLY_LOGIN,
        "windows": Row(Effect.IN_PLACE, "only Windows images made from now on use it"),
        "protect": Row(Effect.IN_PLACE, "only what kubehatch refuses changes"),
        "maxUnavailable": Row(Effect.IN_PLACE, "only later rolling changes differ"),
        "timeouts": Row(Effect.IN_PLACE, "only deadlines change"),
        "extraArgs.kubelet": _KUBELET,
        "kubelet": _KUBELET,
        "patches": Row(Effect.ROLLING, "what the patch names restarts", "patch"),
        "extraArgs": _CONTROL_PLANE,
        "audit": _CONTROL_PLANE,
        "oidc": _CONTROL_PLANE,
        "addons": Row(Effect.IN_PLACE, "the add-on is installed, changed or removed"),
        "extraArgs.etcd": _ETCD,
        "ignorePreflightErrors": Row(Effect.ROLLING, "kubeadm's stored settings change", "servers"),
        "kubeProxy": Row(Effect.ROLLING, "kube-proxy restarts on every Linux node", "control planes"),
        "certificates.extraNames": Row(Effect.ROLLING, "its API server gets a new certificate", "control planes"),
        "certificates.validity": Row(Effect.ROLLING, "its certificates are renewed", "servers"),
        "etcd.snapshots": Row(Effect.ROLLING, "its snapshot timer changes", "etcd members"),
        "etcd.existing": _CONTROL_PLANE,
        "versions.etcd": _ETCD,
        "versions": _HOST,
        "containerd": _HOST._replace(reaches="linux"),
        "mirrors": _HOST,
        "proxy": _HOST,
        "downloads.cache": Row(Effect.IN_PLACE, "only later downloads take another way"),
        "downloads.pack": _HOST,
        "downloads.images": _HOST._replace(reaches="linux"),
        "network.policy": Row(Effect.ROLLING, "it starts or stops enforcing NetworkPolicy", "linux members"),
        "network": Row(Effect.REFUSED, f"every node, pod and Service depends on it; {_NEW_CLUSTER}"),
        "endpoint": Row(Effect.REFUSED, f"every kubelet and kubeconfig holds it; {_NEW_CLUSTER}"),
        "certificates.algorithm": Row(Effect.REFUSED, f"the CAs are made once; {_NEW_CLUSTER}"),
        "emulation": Row(Effect.REFUSED, f"every VM is defined with it; {_NEW_CLUSTER}"),
        "hypervisors": Row(Effect.IN_PLACE, "only the hypervisors' own set-up, or the way to them, changes"),
        "hypervisors.*.uri": _FIXED_TO_HYPERVISOR,
        "hypervisors.*.directory": _FIXED_TO_HYPERVISOR,
        "hypervisors.*.bridge": _FIXED_TO_HYPERVISOR,
        "hypervisors.*.gateway": Row(Effect.REFUSED, "it is the router of the hypervisor's VMs"),
        "hypervisors.*.reserved": _MOVES,
        "NODE.hypervisors": _MOVES,
        "NODE.hypervisor": _MOVES,
        "NODE.extraNics": Row(Effect.REBUILDS, "a guest sets up its network cards at its first boot"),
        "bastion": _ONLY_LOGIN,
        "tunnelPort": Row(Effect.IN_PLACE, "only the exported kubeconfig changes"),
        "publish": Row(Effect.IN_PLACE, "only the hypervisors' ports change"),
        "network.dnsServers": _SERVERS,
        "network.timeServers": _SERVERS,
    }
)


def row_for(pattern: str) -> Row:
    """The most specific row for a setting's pattern. Raises KeyError if it has none."""
    for name in (pattern, re.sub(r"^(controlPlane|etcd|workers\.\*)(\.(nodes|hosts)\.\*)?", "NODE", pattern)):
        parts = name.split(".")
        for length in range(len(parts), 0, -1):
            if row := TABLE.get(".".join(parts[:length])):
                return row
    raise KeyError(pattern)

"""The little that differs between Linux and Windows nodes, behind one interface.

The steps `inspect`, `reset`, `restart-kubelet`, `logs` and `resolve` need no entry: each system has such a script.
"""

from typing import TYPE_CHECKING, Protocol

from ..spec import Node, Plan
from ..transport import Connection, Step
from .pki import Keys
lazy from . import linux, windows

if TYPE_CHECKING:
    from .live import LiveCluster


class System(Protocol):
    def connect(self, plan: Plan, node: Node, keys: Keys) -> Connection:
        """A connection that is not open yet."""

    def definition(self, plan: Plan, node: Node, keys: Keys) -> list[Step]:
        """The steps whose inputs say what the node should be. When these change, the node is rolled."""

    def prepare(self, cluster: LiveCluster, node: Node, prepared: str) -> None:
        """Install what the plan asks for, unless the host's stamp, `prepared`, shows that it is there."""

    def join(self, cluster: LiveCluster, node: Node, token: str, discovery_hash: str) -> None:
        """Run `kubeadm join` with an active token, and record `stamp` on the host as `configured`."""

    def configure_kubelet(self, cluster: LiveCluster, node: Node) -> None:
        """Give a member's kubelet the plan's version and settings, and record `stamp`. Restart it if need be."""


def of(node: Node) -> System:
    return windows if node.os == "windows" else linux


def identity(node: Node, keys: Keys) -> dict[str, str | list[str]]:
    """The values that every step gets."""
    return {"CLUSTER": keys.cluster_id, "ADDRESS": str(node.address)}


def stamp(plan: Plan, node: Node, keys: Keys) -> str:
    """Changes when, and only when, the node needs a rolling change."""
    parts = [step.digest() for step in of(node).definition(plan, node, keys)]
    if vm := node.vm:
        parts.append(repr((vm.cpus, vm.memory, sorted(vm.disks.items()))))
    return keys.fingerprint(" ".join(parts))

"""Taking a node out of the cluster."""

from contextlib import nullcontext, suppress

from ..spec import Node, Role
from ..transport import NotYet, StepFailed
from . import nodes, resize, windows_objects
from .drain import drained
from .etcd import Etcd
from .live import BRIEFLY, LiveCluster


def leave(cluster: LiveCluster, node: Node) -> None:
    """For a node that is no longer in the plan, alive or dead."""
    found = cluster.until(node.name, "leave", lambda: cluster.api.get(f"{nodes.NODES}/{node.name}"))
    alive = is_alive(cluster, node)
    runs_pods = found and not nodes.why_not_ready(cluster.plan, found) and (alive or _has_heartbeat(cluster, node))
    if _has_etcd(cluster, node):
        cluster.until(node.name, "leave", lambda: Etcd(cluster).require_quorum_without(node.name, leaving=True), 30)
    cluster.report(f"{node.name}: leaving" + ("" if alive else "; its host does not answer, so it is not reset"))
    with drained(cluster, node.name, leaving=True) if runs_pods else nullcontext():
        if alive and node.role is Role.CONTROL_PLANE:
            cluster.run(node, cluster.step(node, "release-virtual-ip"))
        evict(cluster, node)
    if alive:
        reset(cluster, node, for_good=True)


def is_alive(cluster: LiveCluster, node: Node) -> bool:
    """A paused VM is neither: it may wake with all its state, so nothing goes on until somebody looks."""
    resize.refuse_if_paused(cluster, node)
    try:
        return bool(node.pool) and cluster.answers(node) and bool(cluster.inspect(node, BRIEFLY).cluster)
    except StepFailed:
        # It has another host key or another owner now: it was reinstalled, and is no longer ours to touch.
        return False


def _has_heartbeat(cluster: LiveCluster, node: Node) -> bool:
    """A Node stays Ready for most of a minute after its host dies. A live kubelet renews its lease every 10 s."""
    path = f"{nodes.LEASES}/{node.name}"
    first = cluster.until(node.name, "leave", lambda: cluster.api.get(path))

    def renewed() -> bool:
        if cluster.api.get(path) == first:
            raise NotYet("its lease stands still")
        return True

    with suppress(StepFailed):
        return cluster.until(node.name, "leave", renewed, 12 * cluster.plan.slowdown)
    return False


def evict(cluster: LiveCluster, node: Node) -> None:
    """Make the cluster forget any member of this name. It needs nothing from the node itself."""
    if _has_etcd(cluster, node):
        etcd = Etcd(cluster, excluding=[node.name])
        for member in cluster.until(node.name, "leave etcd", etcd.members):
            if member.is_node(node):
                etcd.remove(member)
    if node.role is not Role.ETCD:
        cluster.until(node.name, "delete its Node", lambda: cluster.api.delete(f"{nodes.NODES}/{node.name}"))
    # Whatever its system: that of a node which left in a failed run is not known.
    if node.role is Role.WORKER:
        windows_objects.revoke_kube_proxy_token(cluster, node)


def reset(cluster: LiveCluster, node: Node, for_good: bool = False, patience: float | None = None) -> None:
    """The script leaves alone any host that is not this node of this cluster."""
    cluster.run(node, cluster.step(node, "reset", FOR_GOOD="yes" * for_good), patience)


def release_host(cluster: LiveCluster, node: Node, quietly: bool = False) -> None:
    """The last act for an existing host. It must not hold up a destroy, so a failure is only reported."""
    if node.vm:
        return
    try:
        reset(cluster, node, for_good=True, patience=0)
    except StepFailed as failure:
        if not quietly:
            cluster.report(f"warning: {failure}; its host was not reset (docs/operations.md says how to free it)")


def _has_etcd(cluster: LiveCluster, node: Node) -> bool:
    return node.role is Role.ETCD or (node.role is Role.CONTROL_PLANE and cluster.plan.stacked_etcd)

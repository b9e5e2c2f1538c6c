"""etcd on nodes of its own."""

from ..render import kubeadm
from ..render.documents import to_yaml
from ..spec import Node
from . import control_plane, linux
from .etcd import Etcd
from .health import await_with_logs
from .init import make_ready
from .leave import evict, reset
from .live import Facts, LiveCluster, side_by_side


def found_etcd(cluster: LiveCluster) -> None:
    """Start all members together. No API server has used them yet, so a half-made cluster is simply begun again."""
    members = cluster.plan.etcd_nodes
    facts = dict(zip(members, side_by_side(cluster.inspect, members), strict=True))
    if not all(host.joined for host in facts.values()):
        peers = {node.name: str(node.address) for node in members}
        side_by_side(lambda node: reset(cluster, node), members)
        side_by_side(lambda node: _start(cluster, node, facts[node], peers, "new"), members)
    await_with_logs(cluster, members[0], "start etcd", Etcd(cluster).require_healthy)


def restore_etcd(cluster: LiveCluster) -> None:
    """The first node has the unpacked snapshot, and all are reset."""
    first, *others = cluster.plan.etcd_nodes
    _start(cluster, first, cluster.inspect(first), {first.name: str(first.address)}, "new", restored=True)
    await_with_logs(cluster, first, "start etcd", Etcd(cluster).require_healthy)
    for node in others:
        add_member(cluster, node, cluster.inspect(node))


def add_member(cluster: LiveCluster, node: Node, facts: Facts) -> None:
    cluster.report(f"{node.name}: joining etcd")
    etcd = Etcd(cluster, excluding=[node.name])
    evict(cluster, node)
    reset(cluster, node)
    cluster.until(node.name, "join etcd", lambda: etcd.add_learner(node))
    members = cluster.until(node.name, "join etcd", etcd.members)
    # etcd wants to be told exactly the present members, those that are about to leave included.
    peers = {member.name or node.name: member.address for member in members}
    _start(cluster, node, facts, peers, "existing")
    await_with_logs(cluster, node, "join etcd", lambda: etcd.promote(node))


def _start(
    cluster: LiveCluster, node: Node, facts: Facts, peers: dict[str, str], state: str, restored: bool = False
) -> None:
    make_ready(cluster, node, facts)
    step = linux.first_start("start-etcd", cluster.plan, node, cluster.keys).with_values(RESTORED="yes" * restored)
    documents = to_yaml(*kubeadm.etcd_documents(cluster.plan, node, peers, state))
    cluster.run(node, control_plane.services(cluster.plan, node, cluster.keys))
    cluster.run(node, step.with_files({control_plane.KUBEADM_CONFIGURATION: documents}))

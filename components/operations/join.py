"""Bringing one node into the cluster, from whatever state an earlier run left it in."""

from ..spec import Node, Role
from ..transport import NotYet, Unreachable
from . import control_plane, network_policy, nodes, resize, roll, systems, tokens
from .etcd import Etcd
from .health import await_node, spread_dns
from .init import make_ready
from .leave import evict, reset
from .live import BRIEFLY, Facts, LiveCluster


def join(cluster: LiveCluster, node: Node, token: str, discovery_hash: str) -> None:
    resize.require_running(cluster, node)
    facts = cluster.inspect(node)
    if _is_member(cluster, node, facts):
        tokens.revoke(cluster, node, token)
        _mend(cluster, node, facts)
    else:
        cluster.until(node.name, "join", lambda: cluster.control_plane(excluding=[node.name]))
        evict(cluster, node)
        if facts.cluster:
            reset(cluster, node)
        make_ready(cluster, node, facts)
        _join_afresh(cluster, node, token, discovery_hash)
    await_node(cluster, node)
    nodes.label(cluster, node)
    nodes.annotate(cluster, node.name, {nodes.STAMP: systems.stamp(cluster.plan, node, cluster.keys)})
    # The sooner it moves, the fewer nodes there are whose kube-proxy must follow it.
    spread_dns(cluster, [node])
    network_policy.start_ahead(cluster, node)


def _is_member(cluster: LiveCluster, node: Node, facts: Facts) -> bool:
    if not facts.joined:
        return False
    if node.role is Role.WORKER:
        # A kubelet that was off when its certificate ran out cannot ask for another.
        return not facts.has_passed(facts.kubelet_expires)
    if not cluster.plan.stacked_etcd or len(cluster.plan.control_planes) == 1 or _serves(cluster, node):
        return True
    # A control plane that was evicted while it was dead still believes that it belongs.
    return any(member.is_node(node) for member in cluster.until(node.name, "join", Etcd(cluster).members))


def _serves(cluster: LiveCluster, node: Node) -> bool:
    try:
        return cluster.control_plane(excluding=cluster.plan.by_name.keys() - {node.name}) is node
    except NotYet:
        return False


def _mend(cluster: LiveCluster, node: Node, facts: Facts) -> None:
    known = cluster.until(node.name, "join", lambda: cluster.api.get(f"{nodes.NODES}/{node.name}"))
    # A kubelet registers its Node only when it starts.
    if not known or facts.kubelet != "active":
        cluster.run(node, cluster.step(node, "restart-kubelet"))
    if facts.configured != systems.stamp(cluster.plan, node, cluster.keys):
        # Rollout passed this node by, since it had no Node then.
        cluster.until(node.name, "join", lambda: nodes.registered(cluster, node.name))
        roll.roll(cluster, [node])


def _join_afresh(cluster: LiveCluster, node: Node, token: str, discovery_hash: str) -> None:
    if node.role is Role.CONTROL_PLANE:
        cluster.run(node, control_plane.services(cluster.plan, node, cluster.keys))
    with tokens.active(cluster, node, token):
        systems.of(node).join(cluster, node, token, discovery_hash)


def drift(cluster: LiveCluster, node: Node) -> str | None:
    """What is wrong with a node that once joined, as an empty text if nothing is; None if its host was wiped."""
    try:
        facts = cluster.inspect(node, BRIEFLY)
    except Unreachable as failure:
        return resize.why_down(cluster, node) or failure.cause
    if not facts.cluster:
        return None
    if not facts.joined:
        return f"it is half-way through {facts.phase}"
    if facts.kubelet != "active":
        return "its kubelet is stopped"
    try:
        return nodes.why_not_ready(cluster.plan, nodes.registered(cluster, node.name)) or ""
    except NotYet as reason:
        return str(reason)

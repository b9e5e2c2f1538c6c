"""What must happen to the existing cluster before any new node joins it."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import compress

from ..spec import Node, Role
from ..transport import StepFailed, Unreachable
from . import external_etcd, nodes, planned, resize, systems
from .etcd import Etcd
from .leave import evict, is_alive, leave
from .live import BRIEFLY, LiveCluster, side_by_side
from .roll import CHANGING, roll


def roll_out(cluster: LiveCluster, earlier: Mapping[str, Node]) -> None:
    _renew_certificates(cluster)
    departed = planned.departed(cluster, earlier)
    # A dead member counts against the quorum, and blocks every join.
    for node in departed:
        if node.role is not Role.WORKER and not is_alive(cluster, node):
            cluster.report(f"{node.name}: it is dead, so it leaves first")
            evict(cluster, node)
    stale_etcd = _settle_etcd_nodes(cluster)
    planned.publish(cluster)
    roll(cluster, [*stale_etcd, *_stale_members(cluster)])
    # Only now have the API servers stopped using them.
    for node in departed:
        if node.role is Role.ETCD:
            leave(cluster, node)


def _renew_certificates(cluster: LiveCluster) -> None:
    """Nodes renew by themselves. This is for one that was off, or whose timer was stopped."""
    hosts = [*cluster.plan.etcd_nodes, *cluster.plan.control_planes]

    def is_due(node: Node) -> bool:
        with suppress(StepFailed):
            facts = cluster.inspect(node, patience=0)
            soon = int(facts.time) + cluster.plan.spec.certificates.validity * 3 // 10
            return facts.joined and (int(facts.expires) < soon or facts.has_passed(facts.kubelet_expires))
        return False

    for node in compress(hosts, side_by_side(is_due, hosts)):
        cluster.report(f"{node.name}: renewing its certificates")
        cluster.run(node, cluster.step(node, "job", JOB=["renew"]))


def etcd_drift(cluster: LiveCluster) -> str:
    """etcd nodes have no join of their own to notice that one is down or wiped."""
    for node in cluster.plan.etcd_nodes:
        try:
            facts = cluster.inspect(node, BRIEFLY)
        except Unreachable as failure:
            return str(failure)
        if not facts.joined or facts.kubelet != "active":
            return f"{node.name} does not run etcd"
    return ""


def _settle_etcd_nodes(cluster: LiveCluster) -> list[Node]:
    """Add the etcd nodes that are not members, and return the members that need a rolling change."""
    stale = []
    for node in cluster.plan.etcd_nodes:
        resize.require_running(cluster, node)
        members = cluster.until(node.name, "inspect etcd", Etcd(cluster).members)
        is_voter = any(member.is_node(node) and not member.learner for member in members)
        if is_voter and not cluster.answers(node):
            cluster.report(f"warning: {node.name} does not answer; mend it, then run `pulumi up --refresh`")
            continue
        facts = cluster.inspect(node)
        if not (is_voter and facts.joined):
            external_etcd.add_member(cluster, node, facts)
        elif facts.kubelet != "active" or facts.configured != systems.stamp(cluster.plan, node, cluster.keys):
            stale.append(node)
    return stale


def _stale_members(cluster: LiveCluster) -> list[Node]:
    """A node that an earlier run left half-changed comes first: it may be the one that is down."""
    found = cluster.until("cluster", "list its nodes", lambda: nodes.all_nodes(cluster))
    stamps = {}
    for node in cluster.plan.members:
        if node.name in found:
            stamp = nodes.annotation(found[node.name], nodes.STAMP)
            if stamp != systems.stamp(cluster.plan, node, cluster.keys) and _needs_rolling(cluster, node, stamp):
                stamps[node] = stamp
    return sorted(stamps, key=lambda node: stamps[node] != CHANGING)


def _needs_rolling(cluster: LiveCluster, node: Node, annotated: str | None) -> bool:
    """A host that was wiped, or never finished joining, is left to its join."""
    resize.require_running(cluster, node)
    try:
        facts = cluster.inspect(node)
    except Unreachable as failure:
        raise StepFailed(node.name, "roll", f"{failure.cause}; mend it, or list it under `absent`") from None
    return facts.joined and (
        annotated is not None or facts.configured != systems.stamp(cluster.plan, node, cluster.keys)
    )

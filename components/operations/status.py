"""How a cluster is, right now. Whatever does not answer is a finding, not a failure."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic.alias_generators import to_camel

from ..spec import Node, Role
from ..transport import NotYet, StepFailed
from . import nodes, resize
from .api import ApiRefusal, Object
from .etcd import Etcd
from .live import BRIEFLY, LiveCluster, side_by_side


@dataclass(frozen=True)
class NodeStatus:
    name: str
    role: str
    os: str
    address: str
    ready: bool
    problem: str | None
    version: str | None
    """The kubelet's."""
    certificates_expire: str | None
    """When the first of them does, in ISO 8601."""


@dataclass(frozen=True)
class MemberStatus:
    id: str
    name: str
    address: str
    learner: bool
    healthy: bool


@dataclass(frozen=True)
class Status:
    healthy: bool
    version: str
    endpoint: str
    ca_expires: str
    nodes: tuple[NodeStatus, ...]
    etcd: tuple[MemberStatus, ...]
    """Empty for an etcd that you run yourself."""
    problems: tuple[str, ...]
    """Those that are not one node's."""

    def describe(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda fields: {to_camel(name): value for name, value in fields})


def status(cluster: LiveCluster) -> Status:
    plan, problems = cluster.plan, []
    found: dict[str, Object] | None = None
    try:
        found = nodes.all_nodes(cluster)
        cluster.api.require_ready(plan.endpoint)
    except (NotYet, ApiRefusal) as reason:
        problems.append(str(reason))
    problems += [f"{name} is a Node, but is not in the plan" for name in found or () if name not in plan.by_name]
    each = tuple(side_by_side(lambda node: _of_node(cluster, node, found), plan.nodes))
    members: tuple[MemberStatus, ...] = ()
    try:
        if plan.etcd_members:
            etcd = Etcd(cluster)
            listed = sorted(etcd.members(), key=lambda member: member.name)
            members = tuple(MemberStatus(*member, healthy=etcd.is_healthy(member)) for member in listed)
            absent = [node.name for node in plan.etcd_members if not any(member.is_node(node) for member in listed)]
            problems += [f"{name} is not a member of etcd" for name in absent]
    except NotYet as reason:
        problems.append(str(reason))
    return Status(
        healthy=not problems and all(node.ready for node in each) and all(member.healthy for member in members),
        version=str(plan.spec.kubernetes_version),
        endpoint=f"https://{plan.endpoint}",
        ca_expires=cluster.keys.ca.parsed.not_valid_after_utc.isoformat(),
        nodes=each,
        etcd=members,
        problems=tuple(problems),
    )


def _of_node(cluster: LiveCluster, node: Node, found: dict[str, Object] | None) -> NodeStatus:
    known, expiry = (found or {}).get(node.name), None
    try:
        facts = cluster.inspect(node, BRIEFLY)
    except StepFailed as failure:
        problem = _why_down(cluster, node) or failure.cause
    else:
        expiry = min((int(moment) for moment in (facts.expires, facts.kubelet_expires) if moment), default=None)
        if not facts.joined:
            problem = f"it is half-way through {facts.phase}" if facts.phase else "its host has not joined"
        elif expiry and facts.has_passed(str(expiry)):
            problem = "a certificate has expired"
        elif facts.kubelet != "active":
            problem = "its kubelet is stopped"
        elif known:
            problem = nodes.why_not_ready(cluster.plan, known) or ""
        else:
            problem = "" if node.role is Role.ETCD else "the API does not answer" if found is None else "it has no Node"
    return NodeStatus(
        node.name,
        node.role.value,
        node.os,
        str(node.address),
        ready=not problem,
        problem=problem or None,
        version=known["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v") if known else None,
        certificates_expire=datetime.fromtimestamp(expiry, UTC).isoformat() if expiry else None,
    )


def _why_down(cluster: LiveCluster, node: Node) -> str | None:
    try:
        return resize.why_down(cluster, node)
    except StepFailed as failure:
        return str(failure)

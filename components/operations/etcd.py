"""etcd's membership: one member at a time, and never below quorum."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..render.kubeadm import peer_url
from ..spec import Node
from ..transport import NotYet, StepFailed
from .live import BRIEFLY, LiveCluster

type Values = dict[str, str | list[str]]


class Member(NamedTuple):
    id: str
    name: str
    """Empty until the member has started."""
    address: str
    learner: bool

    @property
    def url(self) -> str:
        return f"https://{self.address}:2379"

    def is_node(self, node: Node) -> bool:
        return self.name == node.name or self.address == str(node.address)


class Etcd:
    """Speaks through any planned member that answers, other than those named."""

    def __init__(self, cluster: LiveCluster, excluding: Collection[str] = ()) -> None:
        self.cluster, self._seconds = cluster, 3 * cluster.plan.slowdown
        self._through = [node for node in cluster.plan.etcd_members if node.name not in excluding]

    def members(self) -> list[Member]:
        said = self._ask_any("etcd-members", {"PATIENCE": str(self._seconds)})
        return [
            Member(f"{int(m['ID']):x}", m.get("name", ""), _address(m["peerURLs"][0]), m.get("isLearner", False))
            for m in said["members"]
        ]

    def is_healthy(self, member: Member) -> bool:
        try:
            self._ask(self._through[0], "etcdctl", self._etcdctl("--endpoints", member.url, "endpoint", "health"))
        except StepFailed:
            return False
        return True

    def require_healthy(self) -> None:
        if ill := [member.name or member.address for member in self.members() if not self.is_healthy(member)]:
            raise NotYet(f"etcd on {', '.join(ill)} is not healthy; mend that node, or list it under `absent`")

    def require_quorum_without(self, name: str, leaving: bool) -> None:
        """A cluster of one or two has no member to spare, so there all the others must be healthy."""
        voters = [member for member in self.members() if not member.learner]
        others = [member for member in voters if member.name != name]
        ill = [member.name or member.address for member in others if not self.is_healthy(member)]
        needed = min(len(others if leaving else voters) // 2 + 1, len(others))
        if len(others) - len(ill) < needed or (leaving and not others):
            raise NotYet(
                f"etcd would lose its quorum without {name}, since {', '.join(ill) or 'no other'} is not healthy"
            )

    def hand_over_leadership(self, name: str) -> None:
        """Saves the cluster an election."""
        voters = [member for member in self.members() if not member.learner]
        leader = f"{self._call('endpoint', 'status')[0]['Status'].get('leader', 0):x}"
        if own := next((member for member in voters if member.name == name and member.id == leader), None):
            heir = next((member for member in voters if member != own and self.is_healthy(member)), None)
            if heir:
                self._call("--endpoints", own.url, "move-leader", heir.id)

    def remove(self, member: Member) -> None:
        def gone() -> None:
            if any(other.id == member.id for other in self.members()):
                if not member.learner:
                    self.require_quorum_without(member.name, leaving=True)
                    self.hand_over_leadership(member.name)
                self._call("member", "remove", member.id)
                raise NotYet("it is still a member")

        self.cluster.until(member.name or member.address, "leave etcd", gone)

    def add_learner(self, node: Node) -> None:
        if not any(member.is_node(node) for member in self.members()):
            self._call("member", "add", node.name, "--learner", "--peer-urls", peer_url(node.address))

    def promote(self, node: Node) -> None:
        for member in self.members():
            if member.is_node(node) and member.learner:
                self._call("member", "promote", member.id)

    def snapshot(self, series: str) -> tuple[Node, str]:
        """The node that holds a new snapshot, and its path there."""
        self.members()
        node = self._through[0]
        return node, self.cluster.run(node, self.cluster.step(node, "job", JOB=["snapshot", series])).strip()

    def _call(self, *arguments: str) -> Any:
        return self._ask_any("etcdctl", self._etcdctl(*arguments))

    def _etcdctl(self, *arguments: str) -> Values:
        limits = [f"--dial-timeout={self._seconds}s", f"--command-timeout={self._seconds}s"]
        return {"ARGUMENTS": ["--write-out=json", *limits, *arguments]}

    def _ask_any(self, step: str, values: Values) -> Any:
        reasons = []
        for node in list(self._through):
            try:
                output = self._ask(node, step, values)
            except StepFailed as failure:
                reasons.append(f"{node.name}: {failure.cause.splitlines()[-1]}")
                self._through = [*(other for other in self._through if other is not node), node]
            else:
                return json.loads(output) if output.startswith(("{", "[")) else None
        raise NotYet(f"etcd has no quorum, or refuses: {'; '.join(reasons) or 'it has no other member'}")

    def _ask(self, node: Node, step: str, values: Values) -> str:
        return self.cluster.run(node, self.cluster.step(node, step, **values), BRIEFLY)


def _address(url: str) -> str:
    return str(urlsplit(url).hostname)

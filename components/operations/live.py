"""A cluster as it runs: its plan, its keys, and open connections to its nodes and its API."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from time import time as clock
from typing import Any, Self

from ..spec import API_PORT, Node, Plan
from ..transport import Connection, NotYet, Step, StepFailed, Unreachable, wait_until
from . import systems
from .api import Api, ApiRefusal
from .pki import Keys

BRIEFLY = 3
"""Seconds to try a host that may well be dead."""


@dataclass(frozen=True)
class Facts:
    """What a host says of itself. Each is empty where it does not apply."""

    cluster: str = ""
    node: str = ""
    phase: str = ""
    """`joining`, `joined` or `leaving`."""
    prepared: str = ""
    configured: str = ""
    occupied: str = ""
    kubelet: str = ""
    boot: str = ""
    time: str = ""
    expires: str = ""
    kubelet_expires: str = ""
    api_server: str = ""
    seen: float = field(default_factory=clock)

    @property
    def joined(self) -> bool:
        return self.phase == "joined"

    @property
    def skew(self) -> int:
        return int(self.time) - round(self.seen)

    def has_passed(self, moment: str) -> bool:
        return bool(moment) and int(moment) <= int(self.time)


class LiveCluster:
    def __init__(
        self, plan: Plan, keys: Keys, report: Callable[[str], None] = print, kept: dict[str, Connection] | None = None
    ) -> None:
        """SSH connections go into `kept`, if it is given, and stay open. A WinRM shell always ends with the cluster."""
        self.plan, self.keys, self.report = plan, keys, report
        self._connections: dict[str, Connection] = {}
        self._kept = self._connections if kept is None else kept

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections.values():
            connection.close()
        if "api" in self.__dict__:
            self.api.close()

    @cached_property
    def api(self) -> Api:
        servers = [self.plan.endpoint, *map(api_server, self.plan.control_planes)]
        return Api(self.keys, servers, self.plan.slowdown, self.plan.ways)

    def connection(self, node: Node) -> Connection:
        known = self._kept if node.os == "linux" else self._connections
        return known.get(node.name) or known.setdefault(node.name, systems.of(node).connect(self.plan, node, self.keys))

    def run(self, node: Node, step: Step, patience: float | None = None) -> str:
        connection = self.connection(node)
        connection.open(self.plan.deadline("connect") if patience is None else patience * self.plan.slowdown)
        return connection.run(step)

    def step(self, node: Node, name: str, **values: str | list[str]) -> Step:
        """A step that needs no document."""
        return Step(name, systems.identity(node, self.keys) | values, deadline=self.plan.deadline("join"))

    def inspect(self, node: Node, patience: float | None = None) -> Facts:
        """Raises StepFailed if the host is another cluster's, or another node of this one."""
        lines = self.run(node, self.step(node, "inspect"), patience).splitlines()
        said: dict[str, Any] = dict(line.split("=", 1) for line in lines if "=" in line)
        facts = Facts(**{name: value for name, value in said.items() if hasattr(Facts, name)})
        if facts.cluster not in ("", self.keys.cluster_id) or (facts.occupied and not facts.cluster):
            raise StepFailed(node.name, "inspect", f"{node.address} belongs to another cluster; it was not touched")
        if facts.cluster and facts.node != node.name:
            raise StepFailed(node.name, "inspect", f"{node.address} is the node {facts.node}; it was not touched")
        return facts

    def answers(self, node: Node) -> bool:
        try:
            self.connection(node).open(BRIEFLY * self.plan.slowdown)
        except Unreachable:
            return False
        return True

    def until[T](self, node: str, step: str, condition: Callable[[], T], seconds: float | None = None) -> T:
        try:
            deadline = self.plan.deadline("join") if seconds is None else seconds
            return wait_until(node, step, deadline, condition, pace=self.plan.slowdown)
        except ApiRefusal as refusal:
            raise StepFailed(node, step, str(refusal)) from None

    def control_plane(self, excluding: Collection[str] = ()) -> Node:
        """Any control plane whose API server is ready. Raises NotYet if there is none."""
        reasons = []
        for node in self._candidates:
            if node.name in excluding:
                continue
            try:
                self.api.require_ready(api_server(node))
            except NotYet as reason:
                reasons.append(f"{node.name}: {reason}")
            else:
                self._candidates = sorted(self._candidates, key=lambda other: other is not node)
                return node
        raise NotYet(
            f"no control plane is ready (a second cluster is never made): {'; '.join(reasons) or 'none is left'}"
        )

    @cached_property
    def _candidates(self) -> list[Node]:
        return list(self.plan.control_planes)


def api_server(node: Node) -> str:
    return f"{node.address}:{API_PORT}"


def side_by_side[T](work: Callable[[Node], T], nodes: Iterable[Node]) -> list[T]:
    """Lets every node finish, then raises the first failure."""
    with ThreadPoolExecutor(32) as pool:
        futures = [pool.submit(work, node) for node in nodes]
    return [future.result() for future in futures]

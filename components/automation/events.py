"""What a run reports as it goes, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..spec import Plan
from ..spec.changes import Change


@dataclass(frozen=True)
class StepStarted:
    node: str | None
    """None for a step of the cluster as a whole."""
    step: str


@dataclass(frozen=True)
class StepEnded:
    node: str | None
    step: str
    seconds: float
    succeeded: bool


@dataclass(frozen=True)
class Message:
    node: str | None
    text: str
    warning: bool = False


type Event = StepStarted | StepEnded | Message
type OnEvent = Callable[[Event], None]


@dataclass(frozen=True)
class Preview:
    old: Plan | None = field(repr=False)
    """None before the first `up`."""
    new: Plan | None = field(repr=False)
    """None for a destroy."""
    changes: tuple[Change, ...]
    operations: frozendict[str, int] = frozendict()
    """How many resources Pulumi would `create`, `update`, `replace` and `delete`."""
    diff: str = field(default="", repr=False)
    """Pulumi's own preview."""

    @property
    def refused(self) -> bool:
        return any(change.refused for change in self.changes)

    @property
    def has_changes(self) -> bool:
        return bool(self.changes or self.operations)


type Confirm = Callable[[Preview], bool]


@dataclass(frozen=True)
class Result:
    seconds: float
    steps: tuple[StepEnded, ...]
    warnings: tuple[str, ...]
    record: Path
    """The same, as a JSON file with no secret in it."""


@dataclass(frozen=True)
class RefreshResult(Result):
    drift: frozendict[str, str]
    """What the next `up` will mend, by node or resource."""


@dataclass(frozen=True)
class NodeInfo:
    name: str
    role: str
    os: str
    address: str


@dataclass(frozen=True)
class UpResult(Result):
    endpoint: str
    nodes: tuple[NodeInfo, ...]
    kubeconfig_file: Path
    """kubehatch's own file, which only its owner can read."""
    kubeconfig: str = field(repr=False)
    outputs: frozendict[str, Any] = field(repr=False)
    """All stack outputs, secrets included."""

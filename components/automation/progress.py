"""The engine's events, put in terms of nodes and steps."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pulumi.automation import DiagnosticEvent, EngineEvent, OpType, StepEventMetadata

from ..spec import Problem
from .errors import Failure
from .events import Event, Message, OnEvent, StepEnded, StepStarted

# By the last part of a resource's type: its step when it is made or changed, and when it is deleted.
_STEPS = frozendict(
    Pki=("make keys", ""),
    Hypervisor=("check hypervisor", ""),
    Network=("make network", "delete network"),
    Pool=("make pool", "delete pool"),
    Sweep=("", "sweep pool"),
    Tunnel=("", ""),
    Wiring=("wire hypervisor", "unwire hypervisor"),
    Vxlan=("check VXLAN", ""),
    ImageFile=("fetch image", ""),
    Volume=("make disk", "delete disk"),
    Domain=("start VM", "delete VM"),
    Login=("connect", ""),
    Command=("prepare", ""),
    ExternalEtcd=("start etcd", "reset etcd"),
    ControlPlaneInit=("init", ""),
    Rollout=("roll out", ""),
    NodeJoin=("join", "reset"),
    WindowsKubelet=("join", "reset"),
    Roster=("settle", ""),
    Revision=("", ""),
    AdminCertificate=("", ""),
)
_DELETES = (OpType.DELETE, OpType.DELETE_REPLACED)
_WRAPPING = re.compile(r"^(error: |warning: |Exception calling application: |\d errors? occurred:\s*\* )+")
_NOISE = re.compile(r"(update|preview|refresh|destroy) failed|using pulumi-\S+ from \$PATH at .*|")


class Progress:
    """Passes events on, and keeps what a result or an error needs."""

    def __init__(self, on_event: OnEvent | None) -> None:
        self.nodes: set[str] = set()
        self.steps: list[StepEnded] = []
        self.warnings: list[str] = []
        self.failures: list[Failure] = []
        self.refusals: list[Problem] = []
        self._on_event = on_event
        self._began = time.monotonic()
        self._running: dict[str, tuple[StepStarted, float]] = {}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def say(self, line: str) -> None:
        """Takes a line as operations print them: `[warning: ][NODE: ]TEXT`."""
        text = line.removeprefix("warning: ")
        if (warning := text != line) and text not in self.warnings:
            self.warnings.append(text)
        node, _, rest = text.partition(": ")
        self._emit(Message(node, rest, warning) if node in self.nodes else Message(None, text, warning))

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """A step that runs outside the engine."""
        self._start(name, StepStarted(None, name))
        try:
            yield
            self._end(name, succeeded=True)
        finally:
            self._end(name, succeeded=False)

    def follow(self, event: EngineEvent) -> None:
        if begun := event.resource_pre_event:
            if not begun.planning and (step := self._step_of(begun.metadata)):
                self._start(begun.metadata.urn, step)
        elif done := event.res_outputs_event:
            self._end(done.metadata.urn, succeeded=True)
        elif failed := event.res_op_failed_event:
            self._end(failed.metadata.urn, succeeded=False)
        elif event.diagnostic_event:
            self._diagnose(event.diagnostic_event)

    def _diagnose(self, event: DiagnosticEvent) -> None:
        text = _WRAPPING.sub("", re.sub(r"<\{%.*?%\}>|\x1b\[[0-9;]*m", "", event.message).strip())
        if _NOISE.fullmatch(text) or event.severity == "debug":
            return
        if event.severity != "error":
            for line in [text] if event.severity == "warning" else text.splitlines():
                self.say(f"warning: {line}" if event.severity == "warning" else self._with_node(line, event))
        elif refusal := re.search(r" has a problem: (\S+): (.*)", text, re.DOTALL):
            self.refusals.append(Problem(*refusal.groups()))
        else:
            self.failures.append(self._failure(text, event.urn or ""))

    def _with_node(self, line: str, event: DiagnosticEvent) -> str:
        if event.message.startswith("warning: "):
            return f"warning: {line}"
        node = node_of(event.urn or "", self.nodes)
        return f"{node}: {line}" if node and not line.startswith(f"{node}: ") else line

    def _failure(self, text: str, urn: str) -> Failure:
        # pulumi-command puts the whole command line before what the script said.
        for found in re.finditer(r"^(?:[\w.]+(?:Failed|Unreachable): )?([-\w]+): ([^:\n]+): ", text, re.MULTILINE):
            if found[1] in self.nodes or found[1] == "cluster":
                return Failure(found[1] if found[1] in self.nodes else None, found[2], text[found.end() :])
        return Failure(node_of(urn, self.nodes), _words(urn)[0] if urn else "", text)

    def _step_of(self, metadata: StepEventMetadata) -> StepStarted | None:
        state = metadata.new or metadata.old
        if metadata.op in (OpType.SAME, OpType.REPLACE, OpType.REFRESH) or not (state and state.custom):
            return None
        name = _words(metadata.urn)[metadata.op in _DELETES]
        return StepStarted(node_of(metadata.urn, self.nodes), name) if name else None

    def _start(self, key: str, step: StepStarted) -> None:
        self._running[key] = step, time.monotonic()
        self._emit(step)

    def _end(self, key: str, succeeded: bool) -> None:
        if running := self._running.pop(key, None):
            step, began = running
            self.steps.append(ended := StepEnded(step.node, step.step, round(time.monotonic() - began, 1), succeeded))
            self._emit(ended)

    def _emit(self, event: Event) -> None:
        if self._on_event:
            self._on_event(event)


def node_of(urn: str, nodes: Iterable[str]) -> str | None:
    """A node's resources are named CLUSTER-NODE, with or without a suffix."""
    name = f"{urn.rpartition('::')[2].replace('+', '-')}-"
    return max((node for node in nodes if f"-{node}-" in name), key=len, default=None)


def _words(urn: str) -> tuple[str, str]:
    *_, types, name = urn.split("::")
    kind = types.rpartition("$")[2]
    if kind.startswith("pulumi:"):
        return "", ""
    kind = kind.rpartition(":")[2]
    return _STEPS.get(kind, (f"{kind} {name}", f"delete {kind} {name}"))

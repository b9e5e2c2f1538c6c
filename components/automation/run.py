"""One operation on a stack, from its lock to its record."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..spec import Plan
from ..spec.changes import Change, changes, refusals
from ..transport import StepFailed
from .engine import Engine
from .errors import ChangeRefused, Declined, Failure, RunFailed
from .events import Confirm, NodeInfo, OnEvent, Preview, Result, UpResult
from .locks import exclusive
from .progress import Progress
from .project import overlaid
from .recovery import recovered
from .state import State

KEPT_RECORDS = 100


@dataclass
class Run:
    engine: Engine
    progress: Progress
    state: State
    record: Path = Path()
    changes: list[Change] = field(default_factory=list)

    def preview(self, new: Plan, overlay: Mapping[str, Any] = frozendict(), refresh: bool = False) -> Preview:
        """Raises ChangeRefused for what only the engine's checks can see."""
        found = Preview(old := self.state.plan, new, tuple(changes(old, new)))
        if found.refused:
            return found
        self._expect(new)
        with overlaid(self.engine, overlay) as file, self.engine.reporting(self.progress) as options:
            said = self.engine.stack.preview(diff=True, refresh=refresh, config_file=file, **options)
        counts = {str(getattr(op, "value", op)): count for op, count in said.change_summary.items() if op != "same"}
        return replace(found, operations=frozendict(counts), diff=said.stdout)

    def require_allowed(self, new: Plan) -> None:
        if self.state.plan and (problems := refusals(self.state.plan, new)):
            raise ChangeRefused(problems)

    def agree(self, preview: Preview, confirm: Confirm | None) -> None:
        self.changes += preview.changes
        if confirm and not confirm(preview):
            raise Declined("nothing was changed")

    def up(
        self,
        new: Plan,
        overlay: Mapping[str, Any] = frozendict(),
        refresh: bool = False,
        target: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Returns the stack's outputs."""
        self._expect(new)
        with overlaid(self.engine, overlay) as file, self.engine.reporting(self.progress) as options:
            done = self.engine.stack.up(
                refresh=refresh, target=list(target), config_file=file, show_secrets=False, **options
            )
        return {name: output.value for name, output in done.outputs.items()}

    def refresh(self) -> None:
        with self.progress.step("refresh"), self.engine.reporting(self.progress) as options:
            self.engine.stack.refresh(show_secrets=False, **options)
        self.state = State.read(self.engine)

    def result(self) -> Result:
        progress = self.progress
        return Result(round(progress.seconds, 1), tuple(progress.steps), tuple(progress.warnings), self.record)

    def built(self, plan: Plan, outputs: Mapping[str, Any]) -> UpResult:
        file = self.engine.own_file(".kubeconfig")
        with open(file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(kubeconfig := outputs.get("kubeconfig", ""))
        return UpResult(
            **vars(self.result()),
            endpoint=f"https://{plan.endpoint}",
            nodes=tuple(NodeInfo(node.name, node.role.value, node.os, str(node.address)) for node in plan.nodes),
            kubeconfig_file=file,
            kubeconfig=kubeconfig,
            outputs=frozendict(outputs),
        )

    def _expect(self, new: Plan) -> None:
        self.progress.nodes.update(new.by_name)


@contextmanager
def running(engine: Engine, command: str, on_event: OnEvent | None) -> Iterator[Run]:
    progress, began = Progress(on_event), datetime.now(UTC)
    with exclusive(engine, progress.say):
        (records := engine.own_file(".runs")).mkdir(exist_ok=True)
        run = Run(engine, progress, recovered(engine, progress), records / f"{began:%Y%m%dT%H%M%S.%fZ}-{command}.json")
        progress.nodes.update(run.state.nodes)
        failure: BaseException | None = None
        try:
            yield run
        except StepFailed as error:
            raise (failure := RunFailed([Failure(error.node, error.step, error.cause)])) from None
        except BaseException as error:
            failure = error
            raise
        finally:
            _keep_record(run, command, began, failure)


def _keep_record(run: Run, command: str, began: datetime, failure: BaseException | None) -> None:
    result = run.result()
    record = {
        "command": command,
        "stack": run.engine.name,
        "began": began.isoformat(timespec="seconds"),
        "seconds": result.seconds,
        "outcome": type(failure).__name__ if failure else "succeeded",
        "error": str(failure) if failure else None,
        "changes": [change._asdict() for change in run.changes],
        "steps": [asdict(step) for step in result.steps],
        "warnings": result.warnings,
    }
    run.record.write_text(json.dumps(record, indent=2) + "\n")
    for old in sorted(run.record.parent.glob("*.json"))[:-KEPT_RECORDS]:
        old.unlink()

"""One operation on a stack, from its lock to its record."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..operations.bundle_redaction import literal_redactor
from ..spec import Plan, Problem
from ..spec.changes import Change, changes, refusals
from ..transport import StepFailed
from .archive import write_private
from .checkup import check_up
from .engine import Engine
from .errors import ChangeRefused, ChecksFailed, Declined, Failure, RunFailed
from .events import Confirm, NodeInfo, OnEvent, Preview, Result, UpResult
from .locks import exclusive
from .progress import Progress, node_of
from .project import Settings, overlaid
from .recovery import recovered
from .state import State
from .tunnel import tunnelled

KEPT_RECORDS = 100


@dataclass
class Run:
    engine: Engine
    progress: Progress
    state: State
    record: Path = Path()
    changes: list[Change] = field(default_factory=list)
    _hide: Callable[[str], str] = str

    def use(self, settings: Settings) -> Plan:
        """A reason may quote a setting, so from here on the encrypted ones are hidden."""
        self._hide = literal_redactor(settings.secrets(settings.plan, self.state.plan))
        return settings.plan

    def outline(self, new: Plan) -> Preview:
        """What the change table alone can tell."""
        found = changes(self.state.plan, new)
        return Preview(self.state.plan, new, tuple(one._replace(reason=self._hide(one.reason)) for one in found))

    def preview(self, new: Plan, overlay: Mapping[str, Any] = frozendict(), refresh: bool = False) -> Preview:
        """Raises ChangeRefused for what only the engine's checks can see."""
        found = self.outline(new)
        if found.refused:
            return found
        self._expect(new)
        tunnel = self.tunnelled() if refresh else nullcontext()
        with tunnel, overlaid(self.engine, overlay) as file, self.engine.reporting(self.progress) as options:
            said = self.engine.stack.preview(diff=True, refresh=refresh, config_file=file, **options)
        counts = {str(getattr(op, "value", op)): count for op, count in said.change_summary.items() if op != "same"}
        return Preview(found.old, new, found.changes, frozendict(counts), said.stdout)

    def require_allowed(self, new: Plan) -> None:
        if self.state.plan and (problems := refusals(self.state.plan, new)):
            raise ChangeRefused(Problem(key, self._hide(cause)) for key, cause in problems)

    def require_sound(self, new: Plan) -> None:
        """Only new nodes are checked, so that a host that has died never stands in the way of its removal."""
        if judged := new.by_name.keys() - self.state.nodes:
            checks = check_up(self.engine, new, self.state, judged)
            found = [(check, Problem(check.subject, self._hide(f"{check.topic}: {check.finding}"))) for check in checks]
            if failed := [problem for check, problem in found if check.failed]:
                raise ChecksFailed(failed)
            for problem in (problem for check, problem in found if check.outcome == "warn"):
                self.progress.say(f"warning: {problem}")

    def agree(self, preview: Preview, confirm: Confirm | None) -> None:
        self.changes += preview.changes
        if confirm and not confirm(preview):
            raise Declined("nothing was changed")

    def up(self, new: Plan, overlay: Mapping[str, Any] = frozendict(), target: Sequence[str] = ()) -> dict[str, Any]:
        """Returns the stack's outputs."""
        self._expect(new)
        with overlaid(self.engine, overlay) as file, self.engine.reporting(self.progress) as options:
            done = self.engine.stack.up(
                target=list(target),
                config_file=file,
                show_secrets=False,
                **options,
            )
        return {name: output.value for name, output in done.outputs.items()}

    def refresh(self, target: Sequence[str] = ()) -> frozendict[str, str]:
        """Returns what has drifted, by node or resource."""
        with self.progress.step("refresh"), self.tunnelled(), self.engine.reporting(self.progress) as options:
            self.engine.stack.refresh(target=list(target), show_secrets=False, **options)
        before, self.state = self.state, State.read(self.engine)
        now = {resource["urn"]: resource.get("outputs", {}).get("drift") for resource in self.state.resources}
        found = now | {urn: "it is gone" for urn in before.urns("") if urn not in now}
        drift = {node_of(urn, before.nodes) or urn.rpartition("::")[2]: what for urn, what in found.items() if what}
        return frozendict(drift)

    def tunnelled(self) -> AbstractContextManager[object]:
        """For what the engine does without the program, which otherwise opens the tunnels."""
        return tunnelled(self.state, self.engine.folder, self.progress.say)

    def result(self) -> Result:
        progress = self.progress
        return Result(round(progress.seconds, 1), tuple(progress.steps), tuple(progress.warnings), self.record)

    def built(self, plan: Plan, outputs: Mapping[str, Any]) -> UpResult:
        file = self.engine.own_file(".kubeconfig")
        write_private(file, (kubeconfig := outputs.get("kubeconfig", "")).encode())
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

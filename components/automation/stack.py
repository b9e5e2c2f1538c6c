"""A cluster's stack, and all that can be done with it."""

from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ..spec import ClusterSpec, Plan, Problem, SettingsError, parse, resolve
from ..spec.changes import changes
from .engine import Engine
from .errors import ChangeRefused
from .events import Confirm, OnEvent, Preview, RefreshResult, Result, UpResult
from .progress import Progress, node_of
from .project import find_project, make_project, read_settings, write_settings
from .replacement import stages
from .run import Run, running
from .state import State

type Settings = ClusterSpec | Mapping[str, Any]


class ClusterStack:
    """Each operation runs in processes of its own, so threads can drive several stacks at once.

    `on_event` is called as steps begin and end, from another thread. `confirm` is shown what will change, and may
    say no.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def open(
        cls, name: str | None = None, folder: str | PathLike[str] = ".", *, env: Mapping[str, str] = frozendict()
    ) -> Self:
        """A stack of a project that exists. With no name: `PULUMI_STACK`, or else the selected stack."""
        return cls(Engine(find_project(Path(folder)), name, env))

    @classmethod
    def create(
        cls,
        name: str,
        spec: Settings,
        folder: str | PathLike[str],
        *,
        backend: str | None = None,
        env: Mapping[str, str] = frozendict(),
    ) -> Self:
        """Makes the project in `folder` and the stack, where they are missing, and gives the stack these settings."""
        checked, place = _checked(spec), Path(folder).resolve()
        engine = Engine(place, name, {**env, **({"PULUMI_BACKEND_URL": backend} if backend else {})})
        make_project(place, backend)
        engine.ensure_stack()
        write_settings(engine, checked)
        return cls(engine)

    @property
    def name(self) -> str:
        return self._engine.name

    def configure(self, spec: Settings) -> None:
        """Replaces the settings in the stack file. The next `up` applies them."""
        write_settings(self._engine, _checked(spec))

    def preview(self, *, refresh: bool = False) -> Preview:
        """Changes nothing. A change that the table refuses is in the result; any other refusal is raised."""
        run = Run(self._engine, Progress(None), State.read(self._engine))
        return run.preview(self._plan(), refresh=refresh)

    def up(self, *, refresh: bool = False, on_event: OnEvent | None = None, confirm: Confirm | None = None) -> UpResult:
        """Builds the cluster or brings it in line, going on from any run that failed or was killed."""
        plan = self._plan()
        with running(self._engine, "up", on_event) as run:
            run.require_allowed(plan)
            # Without a preview, the engine would make new machines before it came to a refusal.
            preview = run.preview(plan) if run.state.resources else Preview(None, plan, tuple(changes(None, plan)))
            run.agree(preview, confirm)
            return run.built(plan, run.up(plan, refresh=refresh))

    def replace(self, node: str, *, on_event: OnEvent | None = None, confirm: Confirm | None = None) -> UpResult:
        """Takes the node out of the cluster, and builds it again as the settings now describe it."""
        settings = read_settings(self._engine)
        with running(self._engine, "replace", on_event) as run:
            without, again = stages(run.state.plan, settings, node)
            leaving = run.preview(without.plan, without.overlay)
            joining = changes(without.plan, again.plan)
            run.agree(Preview(leaving.old, again.plan, (*leaving.changes, *joining)), confirm)
            run.up(without.plan, without.overlay)
            return run.built(again.plan, run.up(again.plan, again.overlay))

    def refresh(self, *, on_event: OnEvent | None = None) -> RefreshResult:
        """Records in the state how the cluster has drifted. The next `up` mends that."""
        with running(self._engine, "refresh", on_event) as run:
            before = {resource["urn"] for resource in run.state.resources}
            run.refresh()
            after = {resource["urn"]: resource.get("outputs", {}).get("drift") for resource in run.state.resources}
            found = dict.fromkeys(sorted(before - after.keys()), "it is gone") | after
            drift = {
                node_of(urn, run.progress.nodes) or urn.rpartition("::")[2]: str(what)
                for urn, what in found.items()
                if what
            }
            return RefreshResult(**vars(run.result()), drift=frozendict(drift))

    def destroy(self, *, on_event: OnEvent | None = None, confirm: Confirm | None = None) -> Result:
        """Deletes the VMs and resets the existing hosts. The stack and its settings stay."""
        with running(self._engine, "destroy", on_event) as run:
            wanted = None
            # Settings that no longer pass must not stand in the way of a destroy.
            with suppress(SettingsError):
                wanted = self._plan()
            if run.state.protected or (wanted and wanted.spec.protect):
                cause = "the cluster is protected; set it to false, and run `kubehatch up`, before a destroy"
                raise ChangeRefused([Problem("protect", cause)])
            if run.state.resources:
                old = run.state.plan or wanted
                run.progress.nodes.update(old.by_name if old else ())
                counts = frozendict(delete=len(run.state.resources))
                run.agree(Preview(old, None, tuple(changes(old, None)), counts), confirm)
                with self._engine.reporting(run.progress) as options:
                    self._engine.stack.destroy(show_secrets=False, **options)
            self._engine.own_file(".kubeconfig").unlink(missing_ok=True)
            return run.result()

    def _plan(self) -> Plan:
        return resolve(parse(read_settings(self._engine)))


def _checked(spec: Settings) -> ClusterSpec:
    return resolve(spec if isinstance(spec, ClusterSpec) else parse(spec)).spec

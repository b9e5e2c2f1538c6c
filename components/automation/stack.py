"""A cluster's stack, and all that can be done with it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ..operations import bundle
from ..operations.backup import restore, take_snapshot
from ..operations.bundle_redaction import of_cluster, redactor
from ..operations.doctor import Check
from ..operations.live import LiveCluster
from ..operations.status import Status, status
from ..spec import ClusterSpec, Plan, Problem, SettingsError, parse, resolve
from ..spec.changes import Action, Change, changes
from ..spec.parse import require_node
from . import archive, restoration
from .backup_file import Backup
from .checkup import check_up
from .engine import Engine
from .errors import AutomationError, ChangeRefused
from .events import Confirm, OnEvent, Preview, RefreshResult, Result, UpResult
from .progress import Progress
from .project import (
    Settings,
    anchored,
    find_project,
    make_project,
    read_settings,
    stack_file_content,
    write_settings,
)
from .replacement import stages
from .run import Run, running
from .shell import ssh_command
from .state import State, reveal
from .tunnel import tunnelled

type Spec = ClusterSpec | Mapping[str, Any]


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
        spec: Spec,
        folder: str | PathLike[str],
        *,
        backend: str | None = None,
        env: Mapping[str, str] = frozendict(),
    ) -> Self:
        """Makes the project in `folder` and the stack, where they are missing, and gives the stack these settings."""
        checked, place = _checked(spec), Path(folder).resolve()
        engine = Engine(place, name, {**env, **({"PULUMI_BACKEND_URL": backend} if backend else {})})
        make_project(place, backend)
        engine.ensure_stack(select=False)
        write_settings(engine, checked)
        return cls(engine)

    @property
    def name(self) -> str:
        return self._engine.name

    def configure(self, spec: Spec) -> None:
        """Replaces the settings in the stack file. The next `up` applies them."""
        write_settings(self._engine, _checked(spec))

    def preview(self, *, refresh: bool = False) -> Preview:
        """Changes nothing. A change that the table refuses is in the result; any other refusal is raised."""
        run = Run(self._engine, Progress(None), State.read(self._engine))
        return run.preview(run.use(read_settings(self._engine)), refresh=refresh)

    def up(
        self,
        *,
        refresh: bool = False,
        checks: bool = True,
        on_event: OnEvent | None = None,
        confirm: Confirm | None = None,
    ) -> UpResult:
        """Builds the cluster or brings it in line, going on from any run that failed or was killed."""
        settings = read_settings(self._engine)
        plan = settings.plan
        with running(self._engine, "up", on_event) as run:
            run.use(settings)
            run.require_allowed(plan)
            if refresh and run.state.resources:
                run.refresh()
            if checks:
                run.require_sound(plan)
            # Without a preview, the engine would make new machines before it came to a refusal.
            preview = run.preview(plan) if run.state.resources else run.outline(plan)
            run.agree(preview, confirm)
            return run.built(plan, run.up(plan))

    def replace(self, node: str, *, on_event: OnEvent | None = None, confirm: Confirm | None = None) -> UpResult:
        """Takes the node out of the cluster, and builds it again as the settings now describe it."""
        settings = read_settings(self._engine)
        with running(self._engine, "replace", on_event) as run:
            run.use(settings)
            without, again = stages(run.state.plan, settings.values, node)
            leaving = run.preview(without.plan, without.overlay)
            joining = changes(without.plan, again.plan)
            run.agree(Preview(leaving.old, again.plan, (*leaving.changes, *joining)), confirm)
            run.up(without.plan, without.overlay)
            return run.built(again.plan, run.up(again.plan, again.overlay))

    def refresh(self, *, on_event: OnEvent | None = None) -> RefreshResult:
        """Records in the state how the cluster has drifted. The next `up` mends that."""
        with running(self._engine, "refresh", on_event) as run:
            drift = run.refresh()
            return RefreshResult(**vars(run.result()), drift=drift)

    def destroy(self, *, on_event: OnEvent | None = None, confirm: Confirm | None = None) -> Result:
        """Deletes the VMs and resets the existing hosts. The stack and its settings stay."""
        with running(self._engine, "destroy", on_event) as run:
            wanted = None
            # Settings that no longer pass must not stand in the way of a destroy.
            with suppress(SettingsError):
                wanted = read_settings(self._engine).plan
            if run.state.protected or (wanted and wanted.spec.protect):
                cause = "the cluster is protected; set it to false, and run `kubehatch up`, before a destroy"
                raise ChangeRefused([Problem("protect", cause)])
            if run.state.resources:
                old = run.state.plan or wanted
                run.progress.nodes.update(old.by_name if old else ())
                counts = frozendict(delete=len(run.state.resources))
                run.agree(Preview(old, None, tuple(changes(old, None)), counts), confirm)
                with run.tunnelled(), self._engine.reporting(run.progress) as options:
                    self._engine.stack.destroy(show_secrets=False, **options)
            self._engine.own_file(".kubeconfig").unlink(missing_ok=True)
            return run.result()

    def doctor(self) -> list[Check]:
        """Checks the workstation, each hypervisor and each existing host. `up` does so for new nodes."""
        plan = read_settings(self._engine).plan
        return check_up(self._engine, plan, State.read(self._engine), plan.by_name)

    def status(self) -> Status:
        with self._live(State.read(self._engine)) as cluster:
            return status(cluster)

    @contextmanager
    def ssh_command(self, node: str) -> Iterator[list[str]]:
        """The start of an `ssh` command line, which works inside the `with` block."""
        cluster = self._live(State.read(self._engine))
        with ssh_command(cluster, require_node(cluster.plan, node, "NODE")) as command:
            yield command

    @contextmanager
    def tunnel(self, report: Callable[[str], None] = lambda _: None) -> Iterator[Path]:
        """A kubeconfig file that works inside the `with` block, though the API be in reach only over SSH."""
        state, file = State.read(self._engine), self._engine.own_file(".kubeconfig")
        outputs = reveal(state.resources[0].get("outputs", {})) if state.resources else {}
        if kubeconfig := outputs.get("kubeconfig"):
            archive.write_private(file, kubeconfig.encode())
        with tunnelled(state, self._engine.folder, report) as busy:
            for port in filter(str.isdecimal, busy):
                report(f"warning: port {port} is in use; unless that is another tunnel of this stack, set tunnelPort")
            yield file

    def support_bundle(self, file: str | PathLike[str]) -> Path:
        """Writes a new .tar.gz file with every node's logs and documents, and the records of past runs."""
        archive.require_new(path := Path(file))
        settings = read_settings(self._engine)
        with self._live(State.read(self._engine)) as cluster:
            files = bundle.collect(cluster)
        files |= {f"runs/{run.name}": run.read_text() for run in self._engine.own_file(".runs").glob("*.json")}
        hide = redactor([*settings.secrets(cluster.plan), *of_cluster(cluster.keys)])
        folder = f"kubehatch-{self._engine.short_name}"
        archive.write_private(
            path, archive.pack({f"{folder}/{name}": hide(files[name]).encode() for name in sorted(files)})
        )
        return path

    def backup(self, file: str | PathLike[str], passphrase: str) -> Path:
        """Writes a new encrypted file with an etcd snapshot, the stack's state and its settings."""
        archive.require_new(path := Path(file))
        if not passphrase:
            raise SettingsError([Problem("passphrase", "must not be empty")])
        engine, settings = self._engine, read_settings(self._engine)
        with running(engine, "backup", None) as run, self._live(run.state) as cluster:
            if not run.state.plan:
                raise AutomationError("the first `up` has not finished, so there is nothing to back up")
            taken = datetime.now(UTC).isoformat(timespec="seconds")
            contents = (take_snapshot(cluster), run.state, settings, stack_file_content(engine))
            saved = Backup(engine.project["name"], engine.short_name, taken, *contents)
            archive.write_private(path, saved.encrypted(passphrase))
        return path

    def restore_state(self, backup: Backup) -> None:
        """For a new workstation: makes the stack if need be, with the backup's state. No node is touched."""
        with self._restoring(backup, None):
            pass

    def restore(self, backup: Backup, *, on_event: OnEvent | None = None, confirm: Confirm | None = None) -> UpResult:
        """Rebuilds the control plane from the backup, on the same machines or on new ones at the same addresses."""
        with self._restoring(backup, on_event) as run:
            run.require_allowed(plan := run.use(read_settings(self._engine)))
            applied, saved = run.state.plan or plan, backup.state.plan or plan
            restoration.require_restorable(plan, applied.spec.kubernetes_version, saved.spec.kubernetes_version)
            loss = f"goes back to {backup.taken}: all that was written since is lost, and every control plane is reset"
            outline = run.outline(plan)
            run.agree(Preview(applied, plan, (Change(None, Action.UPDATE, loss, "etcd"), *outline.changes)), confirm)
            restoration.remake_machines(run, plan)
            restoration.distrust_membership(self._engine)
            with run.progress.step("restore"), self._live(run.state, plan, run.progress.say) as cluster:
                restore(cluster, backup.snapshot)
            if objects := run.state.urns("kubernetes:"):
                run.refresh(objects)
            return run.built(plan, run.up(plan))

    @contextmanager
    def _restoring(self, backup: Backup, on_event: OnEvent | None) -> Iterator[Run]:
        restoration.require_same_stack(self._engine, backup)
        self._engine.ensure_stack(select=True)
        with running(self._engine, "restore", on_event) as run:
            restoration.adopt_state(run, backup)
            yield run

    def _live(
        self, state: State, plan: Plan | None = None, report: Callable[[str], None] = lambda _: None
    ) -> LiveCluster:
        if not state.keys:
            raise AutomationError(f"the stack {self.name} has no cluster; `kubehatch up` builds it")
        # After a first `up` that failed early, only the stack file says what the nodes are.
        plan = plan or state.plan or read_settings(self._engine).plan
        return LiveCluster(anchored(plan, self._engine.folder), state.keys, report)


def _checked(spec: Spec) -> Settings:
    return Settings.of(resolve(spec if isinstance(spec, ClusterSpec) else parse(spec)).spec)

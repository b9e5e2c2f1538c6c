"""The steps of a restore that concern the stack. `operations.backup` has those that concern the nodes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from ..spec import Plan, Problem, Version
from .backup_file import Backup
from .engine import Engine
from .errors import AutomationError, ChangeRefused
from .project import has_settings, write_settings
from .run import Run
from .state import Resource, State

_MACHINES = "**$kubehatch:machines:**"
_VOLUME = "libvirt:index/volume:"
_NOTES = ("kubehatch:Hypervisor", "kubehatch:ImageFile")
_MEMBERSHIP = ("kubehatch:Rollout", "kubehatch:NodeJoin", "kubehatch:WindowsKubelet", "kubehatch:Roster")


def require_same_stack(engine: Engine, backup: Backup) -> None:
    """The project's and the stack's names are in every resource's URN."""
    if (engine.project["name"], engine.short_name) != (backup.project, backup.stack):
        ours = f"{engine.project['name']}/{engine.short_name}"
        raise AutomationError(f"the backup is of the stack {backup.project}/{backup.stack}, not {ours}")


def adopt_state(run: Run, backup: Backup) -> None:
    """A stack that has state keeps it: that is newer, and knows of machines that the backup does not."""
    if (keys := run.state.keys) and backup.state.keys and keys.cluster_id == backup.state.keys.cluster_id:
        return
    if run.state.resources:
        raise AutomationError(f"the stack {run.engine.name} holds another cluster than the backup; destroy that first")
    with run.progress.step("import state"):
        if not has_settings(run.engine):
            write_settings(run.engine, backup.settings)
        # This makes Pulumi write an empty state, which names the stack's secrets provider. It may be a new one.
        run.refresh()
        deployment = backup.state.deployment | {"secrets_providers": run.state.deployment["secrets_providers"]}
        run.engine.ask("stack", "import", stdin=json.dumps(backup.state.export | {"deployment": deployment}))
    run.state = State.read(run.engine)
    run.progress.nodes.update(run.state.nodes)


def require_restorable(plan: Plan, applied: Version, saved: Version) -> None:
    wanted = plan.spec.kubernetes_version
    if plan.spec.protect:
        problem = Problem("protect", "a restore rebuilds every control plane; set it to false first")
    elif wanted != applied:
        problem = Problem("kubernetesVersion", f"the cluster has {applied}; restore with that, and upgrade afterwards")
    elif not 0 <= wanted.minor - saved.minor <= 1:
        way = f"destroy the stack, set it to {saved}, and restore again"
        problem = Problem("kubernetesVersion", f"{wanted} cannot read a snapshot of {saved}; {way}")
    else:
        return
    raise ChangeRefused([problem])


def remake_machines(run: Run, plan: Plan) -> None:
    """Makes the network, the pool and the VMs that are gone, and starts those that are off."""
    if not plan.vms:
        return
    # The provider fails to read a volume whose pool is gone, so the volumes come second.
    if others := sorted({*run.state.urns("libvirt:")} - {*run.state.urns(_VOLUME)}):
        run.refresh(others)
    is_bare = not run.state.urns("libvirt:index/pool:") and not run.state.urns("libvirt:index/domain:")
    if is_bare:
        # With them goes what was noted of the old hypervisor, and of the old workstation's copy of each image.
        noted = [resource["urn"] for resource in run.state.resources if resource["type"].endswith(_NOTES)]
        _forget(run.engine, {*run.state.urns(_VOLUME), *noted})
    elif volumes := run.state.urns(_VOLUME):
        run.refresh(volumes)
    run.up(plan, target=[_MACHINES])


def distrust_membership(engine: Engine) -> None:
    """Makes the next `up` run every join and check, as a refresh does where it finds drift.

    A refresh would not do: it logs in with the old host keys, and cannot see that the cluster's records went back.
    """
    with _editing(engine) as resources:
        for resource in resources:
            if resource["type"].endswith(_MEMBERSHIP):
                resource["outputs"]["drift"] = "etcd was restored"


def _forget(engine: Engine, urns: set[str]) -> None:
    """As a refresh forgets what is gone. `pulumi state delete` would take all that depends on these too."""
    with _editing(engine) as resources:
        resources[:] = [resource for resource in resources if resource["urn"] not in urns]
        for resource in resources:
            for needs in (resource.get("dependencies"), *resource.get("propertyDependencies", {}).values()):
                if needs:
                    needs[:] = [urn for urn in needs if urn not in urns]


@contextmanager
def _editing(engine: Engine) -> Iterator[list[Resource]]:
    export = json.loads(engine.ask("stack", "export"))
    yield export["deployment"]["resources"]
    engine.ask("stack", "import", stdin=json.dumps(export))

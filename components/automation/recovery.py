"""Settles the operations that a killed run left pending."""

from pathlib import Path
from typing import Any

from .engine import Engine
from .progress import Progress
from .state import State, reveal
from .tunnel import tunnelled, virsh_behind

# The provider fails on one of these that exists. By type: the prefix of virsh's commands for it.
_NOT_ADOPTED = frozendict(
    {"libvirt:index/domain:Domain": "", "libvirt:index/network:Network": "net-", "libvirt:index/pool:Pool": "pool-"}
)


def recovered(engine: Engine, progress: Progress) -> State:
    """Every step of ours can run again, so a pending one only needs to be forgotten."""
    if not (state := State.read(engine)).pending:
        return state
    with progress.step("recover"):
        # The refresh takes Pulumi's lock, which proves on any backend that these are not a live run's operations.
        # It also finds out whether an interrupted delete of a VM or a disk went through.
        unsure = {operation["resource"]["urn"] for operation in state.pending}
        libvirt = state.urns("libvirt:")
        with tunnelled(state, engine.folder, progress.say), engine.reporting(progress) as options:
            options["on_event"] = None
            engine.stack.refresh(target=[state.resources[0]["urn"], *unsure.intersection(libvirt)], **options)
        state = State.read(engine)
        for operation in state.pending:
            _remove_unrecorded(operation["resource"], state, engine.folder)
        # An import drops what is pending.
        engine.ask("stack", "import", stdin=engine.ask("stack", "export"))
        progress.say("the steps that a killed run left unfinished will run again")
    return State.read(engine)


def _remove_unrecorded(resource: dict[str, Any], state: State, folder: Path) -> None:
    """Its name holds the cluster's id, so it is ours, and nothing was built on it yet."""
    recorded = {other["urn"]: other for other in state.resources}
    if (kind := _NOT_ADOPTED.get(resource["type"])) is None or resource["urn"] in recorded:
        return
    provider = recorded[resource["provider"].rpartition("::")[0]]
    virsh, name = virsh_behind(provider, state, folder), reveal(resource["inputs"])["name"]
    if name in virsh(f"{kind}list", "--name").split():
        virsh(f"{kind}destroy", name)
    if name in virsh(f"{kind}list", "--all", "--name").split():
        virsh(f"{kind}undefine", name, *([] if kind else ["--nvram"]))

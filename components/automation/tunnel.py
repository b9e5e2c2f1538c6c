"""A stack's tunnels, for when its program does not run: a refresh, a destroy, and kubectl."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..dynamic import plan_of
from ..operations import tunnels
from ..operations.hypervisors import virsh_on
from ..operations.logins import anchored
from ..spec import placement
from ..transport.virsh import Virsh
from .state import Resource, State, reveal


@contextmanager
def tunnelled(state: State, folder: Path, report: Callable[[str], None]) -> Iterator[list[str]]:
    """Yields the ports and sockets that another process has open. A stack with no tunnel costs nothing."""
    inputs = [reveal(found["inputs"]) for found in state.resources if found["type"].endswith("/kubehatch:Tunnel")]
    doors = {name: door for one in inputs for name, door in (one["libvirt"] | one["segment"]).items()}
    with tunnels.opened(doors, folder, report) as busy:
        yield busy


def virsh_behind(provider: Resource, state: State, folder: Path) -> Virsh:
    """For the hypervisor of a libvirt provider in the state."""
    kin = (found for found in state.resources if found.get("parent") == provider["parent"])
    inputs = next(reveal(found["inputs"]) for found in kin if found["type"].endswith("/kubehatch:Hypervisor"))
    station = placement.stations(plan_of(inputs).spec)[inputs["hypervisor"]]
    return virsh_on(station._replace(way=anchored(station.way, folder)))

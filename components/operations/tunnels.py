"""What programs other than kubehatch need in order to get through SSH: Pulumi's providers, and kubectl.

A door is named by where it is on the workstation: a port of 127.0.0.1, or a path in the project's folder.
"""

import errno
import hashlib
import json
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

from ..render import access
from ..spec import Node, Plan, placement
from ..spec.placement import Hop, Station, Way
from ..transport import StepFailed
from . import own_folder
lazy from ..transport.dialing import relay, through
lazy from ..transport.ssh import SshConnection
lazy from .logins import anchored, jump_target

type Doors = dict[str, str]
type Report = Callable[[str], None]

_LIBVIRT = "exec virt-ssh-helper qemu:///system"
"""What libvirt's own client runs. It finds the daemon's socket, whichever kind of daemon there is."""
_LONGEST_SOCKET_PATH = 100


def provider_uri(station: Station, stack: str) -> str:
    if not station.way:
        return station.uri
    if not _provider_can_dial(station.way):
        return f"qemu+unix:///system?{urlencode({'socket': _path(station, stack, 'sock')})}"
    hop = station.way[0]
    options = {"sshauth": "privkey", "keyfile": hop.key_file} if hop.key_file else {"sshauth": "agent"}
    options |= {"knownhosts": _path(station, stack, "known_hosts")} if hop.host_key else {}
    return f"qemu+ssh://{quote(hop.user)}@{hop.address}/system?{urlencode(options)}"


def _provider_can_dial(way: Way) -> bool:
    """Its own SSH needs no tunnel, and so works in a plain `pulumi destroy`, which runs nothing of ours first.

    But it knows only port 22 and no bastion, insists on a host's ed25519 key, and expands `$` in a path.
    """
    hop = way[0]
    odd = ":" in hop.address or "$" in (hop.key_file or "") or (hop.host_key or "").startswith("ecdsa")
    return len(way) == 1 and hop.port == 22 and not odd


def _path(station: Station, stack: str, kind: str) -> str:
    """Relative, so that it is the same in every checkout."""
    return f"{own_folder.NAME}/{stack}.{hashlib.sha256(json.dumps(station.way).encode()).hexdigest()[:8]}.{kind}"


def to_libvirt(plan: Plan, stack: str) -> Doors:
    doors = {}
    for station in placement.stations(plan.spec).values():
        if station.way and not _provider_can_dial(station.way):
            doors[_path(station, stack, "sock")] = json.dumps(station.way)
        elif station.way and station.way[0].host_key:
            # For any name, since ~/.ssh/config may give the host another.
            doors[_path(station, stack, "known_hosts")] = f"* {station.way[0].host_key}\n"
    return doors


def to_segment(plan: Plan, cluster_id: str) -> Doors:
    doors = {}
    if plan.ways and not access.published_api(plan):
        address, _, port = plan.endpoint.rpartition(":")
        doors[str(access.tunnel_port(plan, cluster_id))] = json.dumps([plan.ways, address, int(port)])
    for node in plan.nodes:
        if len(node.via) > 1:
            door = json.dumps([[node.via[:-1]], node.via[-1].address, node.via[-1].port])
            doors[str(jump_port(plan, node, cluster_id))] = door
    return doors


def jump_port(plan: Plan, node: Node, cluster_id: str) -> int:
    """pulumi-command takes one jump. It finds a hypervisor that is behind the bastion at this port of 127.0.0.1."""
    gateway = plan.stations[node.via[-1].name].gateway
    return access.tunnel_port(plan, cluster_id) + int(gateway) - int(plan.spec.network.cidr[0])


@contextmanager
def opened(doors: Mapping[str, str], folder: Path, report: Report) -> Iterator[list[str]]:
    """Yields the doors that another process has open, which is left to serve them. SSH is dialled on first use."""
    with ExitStack() as ending:
        busy = []
        for name, text in doors.items():
            if not name.isdecimal():
                own_folder.make_in(folder)
            if name.endswith(".known_hosts"):
                (folder / name).write_text(text)
                continue
            if name.isdecimal():
                ways, address, port = json.loads(text)
                listener = _listen_on_port(int(name))
                serve = partial(_to_port, [_way(way, folder) for way in ways], address, port)
            else:
                listener = _listen_on_path(folder / name, ending)
                serve = partial(_to_libvirt, _way(json.loads(text), folder))
            if listener:
                ending.callback(_hang_up, listener)
                threading.Thread(target=_accept, args=(listener, serve, report), daemon=True).start()
            else:
                busy.append(name)
        yield busy


def _way(hops: Sequence[list[object]], folder: Path) -> Way:
    return anchored(tuple(map(Hop._make, hops)), folder)


def _listen_on_port(port: int) -> socket.socket | None:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return None
        raise


def _listen_on_path(path: Path, ending: ExitStack) -> socket.socket | None:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.connect(min(str(path.resolve()), os.path.relpath(path), key=len))
        return None
    path.unlink(missing_ok=True)
    ending.callback(path.unlink, missing_ok=True)
    if len(os.fsencode(place := os.path.relpath(path))) > _LONGEST_SOCKET_PATH:
        path.symlink_to(place := f"{ending.enter_context(tempfile.TemporaryDirectory(prefix='kubehatch-'))}/socket")
    (listener := socket.socket(socket.AF_UNIX)).bind(place)
    listener.listen()
    return listener


def _hang_up(listener: socket.socket) -> None:
    # On Linux only a shutdown ends a thread's wait in `accept`; macOS refuses one, and ends it at the close.
    with listener, suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)


def _accept(listener: socket.socket, serve: Callable[[socket.socket], None], report: Report) -> None:
    def guarded(client: socket.socket) -> None:
        with client:
            try:
                serve(client)
            except (OSError, StepFailed) as failure:
                # The client sees only that its connection ends.
                report(f"warning: tunnel: {failure}")

    with suppress(OSError):
        while True:
            threading.Thread(target=guarded, args=[listener.accept()[0]], daemon=True).start()


def _to_port(ways: Sequence[Way], address: str, port: int, client: socket.socket) -> None:
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    far = through([jump_target(way) for way in ways])(address, port)
    relay(client, far)


def _to_libvirt(way: Way, client: socket.socket) -> None:
    if not client.recv(1, socket.MSG_PEEK):
        return
    # A connection of its own, so that an image's upload holds up no step.
    with closing(SshConnection(jump_target(way))) as connection:
        connection.open(0, timeout=10)
        relay(client, connection.start(_LIBVIRT))

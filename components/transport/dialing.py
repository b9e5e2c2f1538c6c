"""TCP to a host's port, directly or through SSH jump hosts. TLS runs end to end over either."""

import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import paramiko
import urllib3.connection

from .ssh import SshTarget, shared

type Dial = Callable[[str, int], socket.socket]
type Stream = socket.socket | paramiko.Channel

_DIAL_SECONDS = 3


def dial_directly(address: str, port: int) -> socket.socket:
    connection = socket.create_connection((address, port), _DIAL_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def through(jumps: Sequence[SshTarget]) -> Dial:
    """Through whichever of these hosts can. No port is opened on the workstation."""
    order = list(jumps)

    def dial(address: str, port: int) -> socket.socket:
        reasons = []
        for jump in tuple(order):
            try:
                channel = shared(jump).forward(address, port, _DIAL_SECONDS)
            except ConnectionError as error:
                reasons.append(str(error))
                order[:] = sorted(order, key=jump.__eq__)
                continue
            # Python's ssl takes only a real socket.
            near, far = socket.socketpair()
            threading.Thread(target=relay, args=(far, channel), daemon=True).start()
            return near
        raise ConnectionError("; ".join(reasons))

    return dial


def relay(near: Stream, far: Stream) -> None:
    """Carries bytes both ways, until the far end has no more. Then both are closed."""

    def carry(source: Stream, sink: Stream) -> None:
        with suppress(OSError, EOFError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError, EOFError):
            sink.shutdown(socket.SHUT_WR)

    # One thread each way: an end that does not read must not hold up what it writes.
    threading.Thread(target=carry, args=(near, far), daemon=True).start()
    with suppress(OSError, EOFError), near, far:
        carry(far, near)


def dialled_by(dial: Dial) -> type[urllib3.connection.HTTPSConnection]:
    class Connection(urllib3.connection.HTTPSConnection):
        def _new_conn(self) -> socket.socket:
            connection = dial(self.host, self.port)
            connection.settimeout(self.timeout if isinstance(self.timeout, int | float) else None)
            return connection

    return Connection

"""HTTPS for pywinrm: one trusted CA and no other, reached directly or through an SSH jump host."""

import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import paramiko
import requests.adapters
import urllib3
import urllib3.connection

from .ssh import SshConnection

type Dial = Callable[[str, int], socket.socket]

_DIAL_SECONDS = 3


def dial_directly(address: str, port: int) -> socket.socket:
    connection = socket.create_connection((address, port), _DIAL_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


class JumpHost(SshConnection):
    """TLS runs end to end through it, and no port is opened on the workstation."""

    def dial(self, address: str, port: int) -> socket.socket:
        self.open(_DIAL_SECONDS)
        assert self._transport
        try:
            channel = self._transport.open_channel("direct-tcpip", (address, port), ("", 0), timeout=2 * _DIAL_SECONDS)
        except (paramiko.SSHException, EOFError) as error:
            raise ConnectionError(f"{self.target.name} cannot reach it: {error}") from None
        # Python's ssl takes only a real socket.
        near, far = socket.socketpair()
        threading.Thread(target=_relay, args=(far, channel), daemon=True).start()
        return near


def _relay(near: socket.socket, far: paramiko.Channel) -> None:
    ends: list[socket.socket | paramiko.Channel] = [near, far]
    with suppress(OSError, EOFError), near, far:
        while True:
            source = select.select(ends, [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (far if source is near else near).sendall(data)


class VerifiedAdapter(requests.adapters.HTTPAdapter):
    """requests would also trust the public CAs, and can check no name but the one that it dials."""

    def __init__(self, address: str, port: int, ca_certificate: str, server_name: str, dial: Dial) -> None:
        super().__init__()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=ca_certificate)
        # The trusted certificate may be an intermediate CA, or the host's own.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN

        class Connection(urllib3.connection.HTTPSConnection):
            def _new_conn(self) -> socket.socket:
                connection = dial(address, port)
                connection.settimeout(self.timeout if isinstance(self.timeout, int | float) else None)
                return connection

        # One connection: NTLM authenticates the connection, not the request.
        self._pool = urllib3.HTTPSConnectionPool(address, port, ssl_context=context, server_hostname=server_name)
        self._pool.ConnectionCls = Connection

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> urllib3.HTTPSConnectionPool:
        return self._pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The pool's own context verifies. This would add the public CAs to it."""

    def close(self) -> None:
        self._pool.close()

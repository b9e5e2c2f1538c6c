"""Steps over SSH, with a pinned host key."""

import io
import logging
import socket
import threading
from dataclasses import dataclass, field

import paramiko

from . import bundle
from .step import Step, StepFailed, Unreachable
from .waiting import NotYet, wait_until

# paramiko logs a traceback for every dial that a booting host drops.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
_BROKEN = (OSError, EOFError, paramiko.SSHException)
_GRACE = 30
"""Seconds beyond a step's deadline, in which the script itself reports the time-out."""


@dataclass(frozen=True)
class SshTarget:
    name: str
    address: str
    port: int
    user: str
    host_key: str
    private_key: str | None = field(repr=False)
    """With none, the SSH agent's keys are tried."""
    first_boot: bool = False
    """Whether the host may answer before its keys and its user are in place."""


class SshConnection:
    def __init__(self, target: SshTarget) -> None:
        self.target = target
        self._transport: paramiko.Transport | None = None
        self._opening = threading.Lock()

    def open(self, patience: float) -> None:
        with self._opening:
            if not (self._transport and self._transport.is_active()):
                timeout = min(max(patience, 2), 15)
                self._transport = wait_until(
                    self.target.name, "connect", patience, lambda: self._dial(timeout), Unreachable
                )

    def run(self, step: Step) -> str:
        name = self.target.name
        assert self._transport, "open() comes first"
        try:
            # Errors are read last, so they must not fill the window that they share with the output.
            with self._transport.open_session(window_size=2**30, timeout=_GRACE) as channel:
                channel.settimeout(step.deadline + _GRACE)
                channel.exec_command(bundle.command())
                channel.sendall(bundle.pack(name, step).encode())
                channel.shutdown_write()
                output = channel.makefile("rb").read().decode(errors="replace")
                errors = channel.makefile_stderr("rb").read().decode(errors="replace")
                status = channel.recv_exit_status()
        except _BROKEN as error:
            self.close()
            raise Unreachable(name, step.name, f"the connection broke: {error!r}") from None
        if status == -1:
            raise Unreachable(name, step.name, "the connection closed before the step ended")
        if status:
            cause = errors.replace(f"{name}: {step.name}: ", "").strip()
            raise StepFailed(name, step.name, cause or f"exit status {status}")
        return output

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def _dial(self, timeout: float) -> paramiko.Transport:
        target = self.target
        place = f"{target.address} port {target.port}"
        try:
            connection = socket.create_connection((target.address, target.port), min(timeout, 3))
        except OSError as error:
            raise NotYet(f"no answer from {place}: {error.strerror or error}") from None
        _notice_a_dead_peer(connection)
        transport = paramiko.Transport(connection)
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = timeout
        try:
            refusal = self._log_in(transport, timeout)
        except _BROKEN as error:
            transport.close()
            raise NotYet(f"no SSH session with {place}: {str(error) or 'it hung up'}") from None
        if refusal:
            transport.close()
            raise NotYet(refusal) if target.first_boot else StepFailed(target.name, "connect", refusal)
        return transport

    def _log_in(self, transport: paramiko.Transport, timeout: float) -> str | None:
        target = self.target
        kind, pinned = target.host_key.split()
        transport.get_security_options().key_types = [kind]
        try:
            transport.start_client(timeout=timeout)
        except paramiko.ssh_exception.IncompatiblePeer as error:
            return f"{target.address} does not match the pinned {kind} host key: {error}"
        if (offered := transport.get_remote_server_key()).get_base64() != pinned:
            return f"{target.address} offered the host key {offered.fingerprint}, which is not the pinned one"
        agent = None if target.private_key else paramiko.Agent()
        try:
            keys = agent.get_keys() if agent else [load_private_key(target.private_key or "")]
            for key in keys:
                try:
                    transport.auth_publickey(target.user, key)
                    return None
                except paramiko.AuthenticationException:
                    if not transport.is_active():
                        raise
        finally:
            if agent:
                agent.close()
        tried = f"the SSH agent's {len(keys)} keys (set ssh.key to use a file)" if agent else "the key"
        return f"{target.address} refused {tried} for the user {target.user}"


def load_private_key(text: str) -> paramiko.PKey:
    """Raises ValueError for a key that is malformed or has a passphrase."""
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        try:
            return kind.from_private_key(io.StringIO(text))
        except paramiko.PasswordRequiredException:
            raise ValueError("has a passphrase; add it to the SSH agent and unset the key") from None
        except paramiko.SSHException:
            continue
    raise ValueError("is not an ed25519, ECDSA or RSA private key")


def _notice_a_dead_peer(connection: socket.socket) -> None:
    """A step may be silent for minutes. TCP's own probes end the wait within half a minute if the host dies."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 5, "TCP_USER_TIMEOUT": 30_000}.items():
        if hasattr(socket, option):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

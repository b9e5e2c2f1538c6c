"""Steps over SSH, with a pinned host key, directly or through jump hosts."""

import io
import logging
import socket
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

import paramiko

from . import bundle
from .step import Step, StepFailed, Unreachable, failure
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
    jump: SshTarget | None = None


class SshConnection:
    def __init__(self, target: SshTarget) -> None:
        self.target = target
        self._transport: paramiko.Transport | None = None
        self._opening = threading.Lock()
        # sshd allows ten sessions on a connection.
        self._sessions = threading.Semaphore(8)

    def open(self, patience: float, timeout: float = 2) -> None:
        """`timeout` is the least that one try is given."""
        with self._opening:
            if not (self._transport and self._transport.is_active()):
                timeout = min(max(patience, timeout), 15)
                self._transport = wait_until(
                    self.target.name, "connect", patience, lambda: self._dial(timeout), Unreachable
                )

    def run(self, step: Step) -> str:
        return self.feed(step, bundle.command(), [bundle.pack(self.target.name, step).encode()])

    def feed(self, step: Step, command: str, chunks: Iterable[bytes]) -> str:
        """Runs any command, with `chunks` as its standard input."""
        name = self.target.name
        try:
            with self._sessions, self.start(command) as channel:
                channel.settimeout(step.deadline + _GRACE)
                for chunk in chunks:
                    channel.sendall(chunk)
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
            raise failure(name, step.name, status, errors)
        return output

    def start(self, command: str) -> paramiko.Channel:
        assert self._transport, "open() comes first"
        # Errors are read last, so they must not fill the window that they share with the output.
        channel = self._transport.open_session(window_size=2**30, timeout=_GRACE)
        channel.exec_command(command)
        return channel

    def forward(self, address: str, port: int, timeout: float) -> paramiko.Channel:
        """A stream to a port in this host's reach. Raises ConnectionError, or StepFailed if the login is refused."""
        try:
            self.open(0, timeout=10)
            assert self._transport
            return self._transport.open_channel("direct-tcpip", (address, port), ("", 0), timeout=timeout)
        except Unreachable as error:
            raise ConnectionError(f"{error.node}: {error.cause.partition(' (gave up')[0]}") from None
        except _BROKEN as error:
            raise ConnectionError(f"{self.target.name} cannot reach it: {error}") from None

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def _dial(self, timeout: float) -> paramiko.Transport:
        target = self.target
        place = f"{target.address} port {target.port}"
        try:
            if target.jump:
                transport = paramiko.Transport(shared(target.jump).forward(target.address, target.port, 5))
                # TCP's probes go no further than the jump host. A host that has rebooted answers these with a reset.
                transport.set_keepalive(5)
            else:
                connection = socket.create_connection((target.address, target.port), min(timeout, 3))
                _notice_a_dead_peer(connection)
                transport = paramiko.Transport(connection)
        except OSError as error:
            raise NotYet(f"no answer from {place}: {error.strerror or error}") from None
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
        offer = transport.get_security_options()
        offer.key_types = [kind]
        # GCM needs no second pass for a MAC, which counts in a delivery.
        offer.ciphers = sorted(offer.ciphers, key=lambda cipher: "gcm" not in cipher)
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


_shared: dict[SshTarget, SshConnection] = {}


def shared(target: SshTarget) -> SshConnection:
    """The process's one connection to a jump host or a hypervisor: sshd drops logins when ten are under way."""
    return _shared.setdefault(target, SshConnection(target))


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

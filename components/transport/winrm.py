"""Steps over WinRM, with NTLM inside verified TLS."""

import html
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from xml.etree.ElementTree import ParseError

import requests
from winrm.exceptions import (
    InvalidCredentialsError,
    WinRMError,
    WinRMOperationTimeoutError,
    WinRMTransportError,
    WSManFaultError,
)
from winrm.protocol import Protocol

from . import winrm_bundle
from .dialing import dial_directly, through
from .ssh import SshTarget
from .step import Step, StepFailed, Unreachable
from .waiting import NotYet, wait_until
from .winrm_https import VerifiedAdapter

# Three of pywinrm's own errors share no base class.
_BROKEN = (requests.RequestException, WinRMError, WinRMTransportError, WinRMOperationTimeoutError, ParseError)
_POLL_SECONDS = 5
_SILENCE_SECONDS = 30
"""A host that says nothing for this long is taken to have dropped the connection."""
_GRACE = 10
"""Seconds beyond a step's deadline, in which the script itself reports the time-out."""
_CHUNK = 96 * 1024
"""In base64, this fits the smallest envelope that a WinRM service is set up with, 150 KiB."""
_ATTEMPTS = 5
_ACCESS_DENIED, _PIPE_BUSY = 5, 170
_KILLED = frozenset({0x40010004, 0xC000013A, 0xC000026B, 0xC0000142})
"""The exit codes of a process that Windows ends, or will not start, as it shuts down."""
_PROGRESS = "progress: "

type _Call = tuple[list[str], Iterable[bytes]]


@dataclass(frozen=True)
class WinRmTarget:
    name: str
    address: str
    port: int
    user: str
    password: str = field(repr=False)
    ca_certificate: str = field(repr=False)
    server_name: str | None = None
    """The name in the host's certificate. With none, the certificate must hold the address."""
    first_boot: bool = False
    """Whether the host may answer before its certificate is in place."""
    outage: float = 180
    """Seconds to wait for a host that drops out in the middle of a step."""
    jump: SshTarget | None = None


class _Dropped(Exception):
    """The step's outcome is unknown."""


class WinRmConnection:
    """A step whose connection drops is run again. On the host, it first waits for its earlier run to end."""

    def __init__(self, target: WinRmTarget) -> None:
        self.target = target
        self._lock = threading.RLock()
        self._shell: str | None = None
        self._protocol: Protocol | None = None

    def open(self, patience: float) -> None:
        with self._lock:
            if not self._shell:
                self._shell = wait_until(self.target.name, "connect", patience, self._open_shell, Unreachable)

    def run(self, step: Step) -> str:
        return self.feed(step, winrm_bundle.command(), lambda: [winrm_bundle.pack(self.target.name, step).encode()])

    def feed(self, step: Step, command: list[str], chunks: Callable[[], Iterable[bytes]]) -> str:
        """Runs any command. `chunks` gives its standard input, for each attempt anew."""
        with self._lock:
            shells: list[str] = []
            try:
                return self._run_until_known(step, shells, lambda: (command, chunks()))
            finally:
                # Deleting a shell ends its processes, so one that was left behind goes only now.
                self._delete(shells)

    def close(self) -> None:
        with self._lock:
            self._delete([self._shell] if self._shell else [])
            self._shell = None
            self._hang_up()

    def _run_until_known(self, step: Step, shells: list[str], call: Callable[[], _Call]) -> str:
        cause = ""
        for _ in range(_ATTEMPTS):
            try:
                self.open(self.target.outage)
            except Unreachable as failure:
                raise Unreachable(failure.node, step.name, f"{cause}{failure.cause}") from None
            assert self._shell
            shells.append(self._shell)
            self._shell = None
            try:
                return self._run_once(shells[-1], step, *call())
            except (*_BROKEN, _Dropped) as error:
                cause = f"the connection broke ({_reason(error)}); "
                self._hang_up()
        raise Unreachable(self.target.name, step.name, f"{cause}it did so {_ATTEMPTS} times")

    def _run_once(self, shell: str, step: Step, words: list[str], chunks: Iterable[bytes]) -> str:
        name, protocol = self.target.name, self._connect()
        program, *arguments = words
        command = protocol.run_command(shell, program, arguments, console_mode_stdin=False)
        pieces = (chunk[start : start + _CHUNK] for chunk in chunks for start in range(0, len(chunk), _CHUNK))
        for piece, following in pairwise(chain(pieces, [b""])):
            self._send(shell, command, step, piece, last=not following)
        output, errors, status, done = b"", b"", 0, False
        give_up = time.monotonic() + step.deadline + _GRACE
        while not done:
            if time.monotonic() > give_up:
                doing = _split(errors)[0] or "starting"
                raise StepFailed(name, step.name, f"not done after {step.deadline} s; it was: {doing}")
            with suppress(WinRMOperationTimeoutError):
                more_output, more_errors, status, done = protocol.get_command_output_raw(shell, command)
                output, errors = output + more_output, errors + more_errors
        if status % 2**32 in _KILLED:
            raise _Dropped("Windows is shutting down")
        if status:
            raise StepFailed(name, step.name, _split(errors)[1] or f"exit status {status}")
        return output.decode(errors="replace")

    def _send(self, shell: str, command: str, step: Step, chunk: bytes, last: bool) -> None:
        def attempt() -> None:
            try:
                self._connect().send_command_input(shell, command, chunk, end=last)
            except WinRMOperationTimeoutError:
                # The chunk is queued. If it were lost, run.ps1 would refuse its input.
                return
            except WSManFaultError as fault:
                if fault.wsman_fault_code == _PIPE_BUSY:
                    raise NotYet("PowerShell does not read its input") from None
                raise

        wait_until(self.target.name, step.name, step.deadline, attempt)

    def _open_shell(self) -> str:
        target = self.target
        place = f"{target.address} port {target.port}"
        try:
            # kubeadm's own paths have no drive, so the current one must be C.
            return self._connect().open_shell(working_directory="C:\\", codepage=65001)
        except _BROKEN as error:
            self._hang_up()
            cause = _root_cause(error)
            # A wrong password is never tried twice: Windows locks the account after a few.
            if isinstance(error, InvalidCredentialsError):
                raise StepFailed(target.name, "connect", f"{place} refused the password of {target.user}") from None
            if isinstance(error, WSManFaultError) and error.wsman_fault_code == _ACCESS_DENIED:
                raise StepFailed(target.name, "connect", f"{target.user} is not an administrator of {place}") from None
            if isinstance(cause, ssl.SSLCertVerificationError):
                refusal = f"the certificate of {place} is not trusted: {cause.verify_message}"
                raise NotYet(refusal) if target.first_boot else StepFailed(target.name, "connect", refusal) from None
            raise NotYet(f"no WinRM session with {place}: {_reason(error)}") from None

    def _connect(self) -> Protocol:
        if not self._protocol:
            target = self.target
            dial = through([target.jump]) if target.jump else dial_directly
            protocol = Protocol(
                f"https://{target.address}:{target.port}/wsman",
                transport="ntlm",
                username=target.user,
                password=target.password,
                operation_timeout_sec=_POLL_SECONDS,
                read_timeout_sec=_SILENCE_SECONDS,
                proxy=None,
                ca_trust_path=None,  # type: ignore[arg-type]
            )
            session = protocol.transport.build_session()
            session.trust_env, session.proxies = False, {}
            name = target.server_name or target.address
            # With no adapter for plain HTTP, not even a redirect leads out of TLS.
            session.adapters.clear()
            session.mount("https://", VerifiedAdapter(target.address, target.port, target.ca_certificate, name, dial))
            self._protocol = protocol
        return self._protocol

    def _delete(self, shells: list[str]) -> None:
        # Without a session the host is gone, and its shells with it.
        for shell in shells if self._protocol else ():
            with suppress(*_BROKEN):
                self._connect().close_shell(shell, close_session=False)

    def _hang_up(self) -> None:
        if self._protocol:
            self._protocol.transport.close_session()
            self._protocol = None


def _split(errors: bytes) -> tuple[str, str]:
    """The last line of progress, and the complaint. PowerShell's own errors come as CLIXML."""
    progress, complaint = "", []
    for line in errors.decode(errors="replace").splitlines():
        if line.startswith(_PROGRESS):
            progress = line.removeprefix(_PROGRESS)
        elif line.startswith("<Objs "):
            text = html.unescape("".join(re.findall(r'<S S="Error">(.*?)</S>', line)))
            complaint += re.sub(r"_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), text).splitlines()
        elif line != "#< CLIXML":
            complaint.append(line)
    return progress, "\n".join(complaint).strip()


def _root_cause(error: BaseException) -> BaseException:
    """requests and urllib3 wrap an error twice."""
    while isinstance(error, requests.RequestException) or type(error).__module__.startswith("urllib3"):
        if not (inner := error.__cause__ or error.__context__):
            break
        error = inner
    return error


def _reason(error: BaseException) -> str:
    cause = _root_cause(error)
    if isinstance(cause, WSManFaultError):
        return " ".join(cause.reason.split())
    return (isinstance(cause, OSError) and cause.strerror) or str(cause) or type(cause).__name__

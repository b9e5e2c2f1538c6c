"""Large files to a host, as one archive on the standard input of a fixed command."""

import threading
from collections.abc import Generator, Iterable
from contextlib import closing
from importlib import resources
from itertools import batched
from typing import TYPE_CHECKING

from . import tar_stream
from .step import Step

if TYPE_CHECKING:
    from .ssh import SshConnection
    from .winrm import WinRmConnection

_SSH_CHUNK = 2**15 - 64
"""One packet. paramiko copies the rest of a longer chunk for every packet that it takes from it."""
_WINRM_CHUNK = 96 * 1024
_BURST = 32
"""Packets to a turn: half of sshd's window, so that a host that keeps up never holds the turn idle."""
_turn = threading.Lock()


def over_ssh(connection: SshConnection, step: Step, contents: tar_stream.Contents) -> None:
    """`step` gives the name and the deadline."""
    command = resources.files("kubehatch.scripts").joinpath("linux/receive.sh").read_text()
    with closing(_in_turns(tar_stream.archive(contents, _SSH_CHUNK))) as chunks:
        connection.feed(step, command, chunks)


def _in_turns(chunks: Iterable[bytes]) -> Generator[bytes]:
    """Threads that send at once hand the interpreter to each other at every packet, which wastes processor time."""
    for burst in batched(chunks, _BURST, strict=False):
        # A host that stalls in its turn must not stop the others.
        has_turn = _turn.acquire(timeout=0.05)
        try:
            yield from burst
        finally:
            if has_turn:
                _turn.release()


def over_winrm(connection: WinRmConnection, folder: str, step: Step, contents: tar_stream.Contents) -> None:
    # Windows PowerShell would read its standard input as text.
    command = ["tar.exe", "-x", "-m", "-f", "-", "-C", folder]
    connection.feed(step, command, lambda: tar_stream.archive(contents, _WINRM_CHUNK))

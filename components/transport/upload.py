"""Large files to a host, as one archive on the standard input of a fixed command."""

from importlib import resources
from typing import TYPE_CHECKING

from . import tar_stream
from .step import Step

if TYPE_CHECKING:
    from .ssh import SshConnection
    from .winrm import WinRmConnection

_SSH_CHUNK = 2**15 - 64
"""One packet. paramiko copies the rest of a longer chunk for every packet that it takes from it."""
_WINRM_CHUNK = 96 * 1024


def over_ssh(connection: SshConnection, step: Step, contents: tar_stream.Contents) -> None:
    """`step` gives the name and the deadline."""
    command = resources.files("kubehatch.scripts").joinpath("linux/receive.sh").read_text()
    connection.feed(step, command, tar_stream.archive(contents, _SSH_CHUNK))


def over_winrm(connection: WinRmConnection, folder: str, step: Step, contents: tar_stream.Contents) -> None:
    # Windows PowerShell would read its standard input as text.
    command = ["tar.exe", "-x", "-m", "-f", "-", "-C", folder]
    connection.feed(step, command, lambda: tar_stream.archive(contents, _WINRM_CHUNK))

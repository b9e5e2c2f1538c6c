"""Archives in memory, and the private files that they end up in."""

import io
import os
import tarfile
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from ..spec import Problem, SettingsError


def pack(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=4) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(content), 0o600, int(time.time())
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def unpack(packed: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {member.name: file.read() for member in archive if (file := archive.extractfile(member))}


def require_new(file: Path) -> None:
    if file.exists():
        raise SettingsError([Problem(str(file), "is there already; name a new file")])
    if not os.access(file.absolute().parent, os.W_OK):
        raise SettingsError([Problem(str(file), "its folder is missing, or cannot be written to")])


def write_private(file: Path, content: bytes) -> None:
    """Whole or not at all, and readable only by its owner."""
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=f".{file.name}.", delete_on_close=False) as partial:
        partial.write(content)
        partial.flush()
        os.fsync(partial.fileno())
        Path(partial.name).replace(file)

"""A tar archive piece by piece. tarfile can only push into a file, and only what it has whole."""

import tarfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

END = bytes(2 * tarfile.BLOCKSIZE)

type Contents = Mapping[str, Path | bytes]


def archive(contents: Contents, chunk: int = 2**20) -> Iterator[bytes]:
    for name, content in contents.items():
        yield from member(name, content, chunk)
    yield END


def member(name: str, content: Path | bytes, chunk: int = 2**20) -> Iterator[bytes]:
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    yield header(name, size)
    if isinstance(content, bytes):
        yield content
    else:
        with content.open("rb") as file:
            yield from iter(partial(file.read, chunk), b"")
    if rest := padding(size):
        yield rest


def header(name: str, size: int) -> bytes:
    (entry := tarfile.TarInfo(name)).size = size
    return entry.tobuf()


def padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)

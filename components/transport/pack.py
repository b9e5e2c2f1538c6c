"""A pack: a tar archive of files under their digests, and an index of their names."""

import json
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from . import tar_stream
from .cache import Stored
from .web import DownloadFailed, verify

_INDEX = "kubehatch-pack-1.json"


def write(output: Path, items: Mapping[str, Stored]) -> None:
    """`output` appears only once it is whole."""
    index = json.dumps({name: item.digest for name, item in sorted(items.items())}, indent=1)
    blobs = {f"sha256/{item.digest}": item.path for item in items.values()}
    with tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as scratch:
        with (draft := Path(scratch, "pack")).open("wb") as file:
            file.writelines(tar_stream.archive({_INDEX: index.encode(), **dict(sorted(blobs.items()))}))
        draft.replace(output)


class Pack:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._member(_INDEX) as index:
            self.digests: dict[str, str] = dict(json.load(index))

    def digest(self, name: str) -> str:
        if name not in self.digests:
            raise DownloadFailed(f"{self.path} does not hold {name}; make it anew with `kubehatch downloads pack`")
        return self.digests[name]

    def extract(self, name: str, target: Path) -> None:
        with self._member(f"sha256/{self.digest(name)}") as source, target.open("wb") as file:
            shutil.copyfileobj(source, file, 2**20)
        verify(target, self.digest(name), f"{name} in {self.path}")

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            archive = tarfile.open(self.path, "r:")  # noqa: SIM115
        except OSError as error:
            raise DownloadFailed(f"downloads.pack: cannot read {self.path}: {error.strerror}") from None
        except tarfile.TarError:
            raise DownloadFailed(f"downloads.pack: {self.path} is not a pack") from None
        try:
            with archive:
                if not (file := archive.extractfile(name)):
                    raise KeyError(name)
                yield file
        except tarfile.TarError, KeyError, ValueError, TypeError:
            raise DownloadFailed(f"downloads.pack: {self.path} is not a whole pack; copy it again") from None

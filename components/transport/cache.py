"""Files on this machine, each made once and kept under its SHA-256 digest."""

import hashlib
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .web import DownloadFailed, digest_of


class Stored(NamedTuple):
    path: Path
    digest: str


class Cache:
    """Threads that want one name share one attempt. Processes do not, but no one ever sees half a file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, Stored] = {}
        self._failed: dict[str, DownloadFailed] = {}
        self._locks = defaultdict[str, threading.Lock](threading.Lock)
        self._guard = threading.Lock()

    def get(self, name: str, make: Callable[[Path], None], lasting: bool = True) -> Stored:
        """`make` writes the file, or raises. What is not `lasting` is made anew by each process."""
        with self._guard:
            lock, earlier = self._locks[name], self._failed.get(name)
        with lock:
            if (failure := self._failed.get(name)) and failure is not earlier:
                raise failure
            if not (name in self._known and self._known[name].path.exists()):
                try:
                    self._known[name] = (self._find(name) if lasting else None) or self._make(name, make)
                except DownloadFailed as error:
                    self._failed[name] = error
                    raise
                except OSError as error:
                    raise DownloadFailed(f"cannot keep {name} in {self._folder}: {error.strerror or error}") from None
            return self._known[name]

    def _find(self, name: str) -> Stored | None:
        """A file that has changed on the disk is as good as gone."""
        digest = link.read_text() if (link := self._link(name)).exists() else ""
        path = self._folder / "sha256" / digest
        return Stored(path, digest) if path.is_file() and digest_of(path) == digest else None

    def _make(self, name: str, make: Callable[[Path], None]) -> Stored:
        for part in ("sha256", "names"):
            (self._folder / part).mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=self._folder) as scratch:
            make(draft := Path(scratch, "file"))
            path = draft.replace(self._folder / "sha256" / (digest := digest_of(draft)))
            draft.write_text(digest)
            draft.replace(self._link(name))
        return Stored(path, digest)

    def _link(self, name: str) -> Path:
        return self._folder / "names" / hashlib.sha256(name.encode()).hexdigest()

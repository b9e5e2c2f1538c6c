"""Folders that are built once and shared by every checkout on the machine."""

import hashlib
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.lab.layout import CACHE, LabError
from tests.lab.locking import exclusive


class Part:
    """A folder that `make(folder)` fills, named after a digest of its recipe: files, other parts and plain values."""

    def __init__(self, name, make, *recipe):
        self.name = name
        self._make = make
        self._needs = [item for item in recipe if isinstance(item, Part)]
        digest = hashlib.sha256(b"\0".join(map(_content, recipe))).hexdigest()
        self.path = CACHE / f"{name}-{digest[:12]}"

    def build(self):
        if self.path.exists():
            return
        for part in self._needs:
            part.build()
        with exclusive(CACHE / "locks" / self.path.name):
            if self.path.exists():
                return
            print(f"lab: building {self.name}", file=sys.stderr, flush=True)
            started = time.monotonic()
            draft = self.path.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            self._make(draft)
            draft.rename(self.path)
            print(f"lab: built {self.name} in {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)


def scripted(name, script, *arguments, reads=()):
    """The part that `script FOLDER ARGUMENTS...` makes. An argument that is a part stands for its folder."""

    def make(folder):
        words = [item.path if isinstance(item, Part) else item for item in arguments]
        # In namespaces of its own, a recipe that fails leaves no mount or process behind.
        isolated = ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc"]
        quietly([*isolated, "bash", script, folder, *words], f"building {name}")

    return Part(name, make, script, *arguments, *reads)


def quietly(argv, purpose, **options):
    """Run a command, and show its output only if it fails."""
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    if done.returncode:
        raise LabError(f"{purpose} failed:\n{done.stdout.decode(errors='replace')[-4000:]}")


def _content(item):
    match item:
        case Part():
            return item.path.name.encode()
        case Path() if item.is_dir():
            files = sorted(file for file in item.rglob("*") if file.is_file())
            return b"\0".join(bytes(file.relative_to(item)) + file.read_bytes() for file in files)
        case Path():
            return item.read_bytes()
    return repr(item).encode()

"""Programs that the lab compiles from a Go module of its own."""

import os
import shutil
import subprocess

from tests.lab import conda
from tests.lab.cache import Part, quietly
from tests.lab.layout import CACHE
from tests.lab.locking import exclusive

QUICKLY = "-gcflags=all=-N -l -dwarf=false"
"""For a program whose own speed matters little: the optimiser takes much of a build's time."""


def compiled(name, module, program, *arguments):
    """The part that holds `program`, from `go build ARGUMENTS` in the folder `module`."""

    def make(folder):
        quietly(
            [_go(), "build", "-buildvcs=false", "-ldflags=-s -w", "-o", folder / program, *arguments],
            f"compiling {program}",
            cwd=module,
            env=os.environ | {"CGO_ENABLED": "0", "GOTOOLCHAIN": "auto"},
        )

    return Part(name, make, module, *arguments)


def _go():
    go = shutil.which("go") or shutil.which("go", path="/usr/local/go/bin")
    # Any Go that knows GOTOOLCHAIN fetches the release that go.mod asks for.
    if go and subprocess.check_output([go, "env", "GOTOOLCHAIN"], cwd="/").strip():
        return go
    with exclusive(CACHE / "locks" / "go"):
        conda.install(CACHE / "go", "go-nocgo")
    return CACHE / "go" / "bin" / "go"

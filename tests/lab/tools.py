"""The programs that the tests run, installed into the checkout. None of this needs root."""

import hashlib
import shutil
import sys
from pathlib import Path

from tests.lab import conda
from tests.lab.layout import CHECKOUT
from tests.lab.locking import exclusive

FOLDER = CHECKOUT / ".tools"
BIN = FOLDER / "bin"
KUBEADM_VERSIONS = ("1.32.3", "1.33.4", "1.34.3")

_PREFIXES = {
    "pulumi": ("pulumi-core", "pulumi-sdk-python"),
    "programs": (f"kubernetes-client=={KUBEADM_VERSIONS[-1]}", "powershell", "actionlint"),
    **{f"kubernetes-{version}": (f"kubernetes-node=={version}",) for version in KUBEADM_VERSIONS},
}
_STAMP = FOLDER / "installed"
_RECIPE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()


def kubeadm(version):
    return FOLDER / f"kubernetes-{version.removeprefix('v')}" / "bin" / "kubeadm"


def install():
    if _installed():
        return
    with exclusive(FOLDER / "lock", "waiting for another process to install the tools"):
        if _installed():
            return
        print(f"lab: installing Pulumi, kubeadm, kubectl and linters into {FOLDER}", file=sys.stderr, flush=True)
        for name, specs in _PREFIXES.items():
            # Only PowerShell needs libraries. Pulumi would bring a second Python.
            conda.install(FOLDER / name, *specs, dependencies=name == "programs")
        _fill_bin()
        _STAMP.write_text(_RECIPE)


def _installed():
    return _STAMP.exists() and _STAMP.read_text() == _RECIPE


def _fill_bin():
    shutil.rmtree(BIN, ignore_errors=True)
    BIN.mkdir()
    # Pulumi warns of a language host that is not beside its own real file, so these are hard links.
    for program in (FOLDER / "pulumi" / "bin").glob("pulumi*"):
        (BIN / program.name).hardlink_to(program.resolve())
    for name in ("kubectl", "actionlint"):
        (BIN / name).symlink_to(f"../programs/bin/{name}")
    # The package's launcher looks for PowerShell beside the path it was called by, so a link would mislead it.
    (BIN / "pwsh").write_text('#!/bin/sh\nexec "${0%/*}/../programs/bin/pwsh" "$@"\n')
    (BIN / "pwsh").chmod(0o755)

"""The disks of container hosts, and the templates that they can start from.

A disk is a folder with `files` (the upper layer of an overlay) and `containerd` (that program's data).
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.lab import parts
from tests.lab.layout import CACHE, LabError
from tests.lab.locking import exclusive

# A template holds differences from one root, and means nothing on another.
TEMPLATES = CACHE / "templates" / parts.CONTAINER.path.name


def has_template(name):
    return (TEMPLATES / name).is_dir()


def layers(template):
    """The read-only layers below a disk, top first."""
    base = [parts.CONTAINER.path / "files", parts.ROOT.path]
    return [*_layers_of(template), *base]


def create(disk, template):
    if template and not has_template(template):
        raise LabError(f"there is no template named {template}")
    (disk / "files").mkdir(parents=True)
    if template:
        _clone_containerd(TEMPLATES / template / "containerd", disk / "containerd")
    else:
        (disk / "containerd").mkdir(mode=0o711)


def save(disk, template, name):
    """Store `disk`, which started from `template`, as the template `name`."""
    TEMPLATES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TEMPLATES, prefix=".") as scratch:
        draft = Path(scratch) / "new"
        draft.mkdir()
        _copy(disk / "files", draft / "layer-0")
        for depth, layer in enumerate(_layers_of(template), start=1):
            _copy(layer, draft / f"layer-{depth}", "--link")
        _clone_containerd(disk / "containerd", draft / "containerd")
        with exclusive(CACHE / "locks" / "templates"):
            if has_template(name):
                (TEMPLATES / name).rename(Path(scratch) / "old")
            draft.rename(TEMPLATES / name)


def _layers_of(template):
    found = (TEMPLATES / template).glob("layer-*") if template else []
    return sorted(found, key=lambda layer: int(layer.name.removeprefix("layer-")))


def _clone_containerd(source, target):
    # Blobs and unpacked layers never change, so hosts can share them. The databases change in place.
    _copy(source, target, "--link")
    for database in list(target.glob("*/*.db")):
        database.unlink()
        shutil.copy2(source / database.relative_to(target), database)


def _copy(source, target, *options):
    # cp keeps the device nodes and attributes with which an overlay marks deletions.
    subprocess.run(["cp", "--archive", *options, source, target], check=True)

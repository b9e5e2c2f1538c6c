"""The cgroups below which the container hosts live."""

import errno
import os
from pathlib import Path

from tests.lab.layout import STATE
from tests.lab.waiting import until

MOUNT = Path("/sys/fs/cgroup")
RECORD = STATE / "cgroups"


def create():
    """Make one folder for the site in each hierarchy, and list them in RECORD."""
    name = f"kubehatch-lab-{os.getpid()}"
    unified = (MOUNT / "cgroup.controllers").exists()
    # Version 2 gives no controllers to the children of a cgroup that has processes, as the caller's does.
    folders = [MOUNT / name] if unified else [own / name for own in _own_cgroups() if own.is_dir()]
    RECORD.write_text("".join(f"{folder}\n" for folder in folders))
    for folder in folders:
        folder.mkdir()
        if unified:
            controllers = (folder / "cgroup.controllers").read_text().split()
            (folder / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in controllers))
        elif (folder / "cpuset.cpus").exists():
            # A new cpuset has no CPU and no memory until it is given some.
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (folder / setting).write_text((folder.parent / setting).read_text())
            (folder / "cgroup.clone_children").write_text("1")


def remove(host=""):
    """Remove the cgroups of one host, or of the whole site."""
    for line in RECORD.read_text().splitlines() if RECORD.exists() else []:
        top = Path(line) / host
        until(lambda top=top: _removed(top), f"{top} to empty")


def _own_cgroups():
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        yield MOUNT / (controllers.removeprefix("name=") or "unified") / path.lstrip("/")


def _removed(top):
    try:
        for folder, _, _ in top.walk(top_down=False):
            folder.rmdir()
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.ENOENT):
            raise
    return not top.exists()

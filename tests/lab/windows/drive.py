"""Drive C of a stand-in for Windows: its programs, its administrator and its WinRM certificate."""

import json
import shlex
import shutil
from datetime import timedelta
from functools import cache
from ipaddress import IPv4Address
from pathlib import Path

from kubehatch.operations.pki import Keys

GUEST = Path(__file__).with_name("guest")
USER, PASSWORD = "Administrator", "l4b 'pass\" $(word) é"
PORT = 5986

_PROGRAMS = ("powershell.exe", "dism.exe", "reg.exe", "shutdown.exe", "curl.exe", "tar.exe", "sc.exe", "w32tm.exe")
_IMAGE_PROGRAMS = ("msiexec.exe", "Sysprep/sysprep.exe", "cmd.exe")
_OWN_PROGRAMS = ("scm", "restart", "start-task")


@cache
def authority():
    """A CA that stands for the site's own, which issued the existing hosts' certificates."""
    return Keys.generate("ECDSA-P256").ca


def fill(folder, *, mounted_at, python, names, **settings):
    """`folder` is the drive, which its programs will see at `mounted_at`."""
    lab, system32 = folder / "lab", folder / "Windows" / "System32"
    for made in (lab / "registry", lab / "faults", system32 / "Sysprep", folder / "Windows" / "Temp"):
        made.mkdir(parents=True)
    # To Linux, C:/x is a relative path, and every program of the stand-in runs in this folder.
    (folder / "C:").symlink_to(".")
    shutil.copytree(GUEST, lab / "guest", ignore=shutil.ignore_patterns("__pycache__"))
    for name in (*_PROGRAMS, *_IMAGE_PROGRAMS, *_OWN_PROGRAMS):
        command = shlex.join([str(python), "-S", str(mounted_at / "lab/guest/programs.py"), name])
        (system32 / name).write_text(f'#!/bin/sh\nLAB_DRIVE={shlex.quote(str(mounted_at))} exec {command} "$@"\n')
        (system32 / name).chmod(0o755)
    (lab / "settings.json").write_text(json.dumps(settings))
    (lab / "users").write_text(f":{USER}:{PASSWORD}\n")
    serving = [IPv4Address(name) if name[0].isdigit() else name for name in names]
    issued = authority().issue("winrm", timedelta(days=1), serving=serving)
    (lab / "listener.pem").write_text(issued.certificate + issued.key)

"""A stand-in for Windows in a folder, on 127.0.0.1. It needs no root: its services and routes are only records."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

from kubehatch.transport.winrm import WinRmConnection, WinRmTarget
from tests.lab import tools
from tests.lab.waiting import until
from tests.lab.windows import drive

PWSH = tools.FOLDER / "programs" / "powershell" / "pwsh"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Loopback:
    def __init__(self, folder, address="10.213.0.200", names=("127.0.0.1",)):
        """`address` is what its scripts take for their own."""
        tools.install()
        self.drive, self.port = folder, free_port()
        place = {"address": address, "listen": "127.0.0.1", "port": self.port}
        drive.fill(
            folder, mounted_at=folder, python=sys.executable, names=names, live=False, pwsh=str(PWSH), outage=1, **place
        )
        self.target = WinRmTarget(
            "win-01", "127.0.0.1", self.port, drive.USER, drive.PASSWORD, drive.authority().certificate, outage=20
        )

    def __enter__(self):
        environment = {"LAB_DRIVE": str(self.drive), "PATH": os.defpath, "LANG": "C.UTF-8"}
        self._listener = subprocess.Popen([sys.executable, self.drive / "lab/guest/wsman.py"], env=environment)
        until(self._listens, "the WinRM listener")
        return self

    def __exit__(self, *_):
        self.power_off()

    def power_off(self):
        self._listener.terminate()
        self._listener.wait()

    def connect(self, **changes):
        return WinRmConnection(replace(self.target, **changes))

    def run(self, step, **changes):
        connection = self.connect(**changes)
        try:
            connection.open(0)
            return connection.run(step)
        finally:
            connection.close()

    def run_file(self, path):
        """As Windows itself runs a script, with no WinRM."""
        options = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]
        subprocess.run(
            [self.drive / "Windows/System32/powershell.exe", *options, self.drive / path], check=True, timeout=60
        )

    def state(self, name):
        path = self.drive / "lab" / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def events(self):
        return (self.drive / "lab/events").read_text().splitlines()

    def fault(self, name):
        (self.drive / "lab/faults" / name).touch()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

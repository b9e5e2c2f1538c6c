"""Container hosts that stand in for existing Windows hosts. Use them from inside the site."""

import json
import socket
import tarfile
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import spnego

from tests.lab import fleet, hosts, settings, tools
from tests.lab.cache import Part
from tests.lab.layout import SOURCE
from tests.lab.waiting import until
from tests.lab.windows import downloads, drive

_HERE = SOURCE / "windows"
# Only its name is used: a digest of what the template is made from.
_RECIPE = Part("windows", None, _HERE / "strip.sh", spnego._version.__version__, tools.FOLDER / "installed")


class WindowsHost(hosts.Host):
    def start(self):
        super().start()
        if not self.run("find", "/lab", "-maxdepth", "0", check=False):
            self._install_windows()
        until(self._listens, f"WinRM on {self.name}")

    @property
    def settings(self):
        winrm = {"password": drive.PASSWORD, "caCertificate": drive.authority().certificate}
        return {"address": self.address, "winrm": winrm}

    def state(self, name):
        return json.loads(self.run("cat", f"/lab/{name}.json", check=False) or "null")

    def events(self):
        return self.run("cat", "/lab/events").splitlines()

    def fault(self, name):
        self.run("touch", f"/lab/faults/{name}")

    def _install_windows(self):
        place = {"address": self.address, "listen": self.address, "port": drive.PORT, "names": [self.address]}
        with tempfile.TemporaryDirectory() as scratch:
            programs = {"python": "/usr/bin/python3", "pwsh": "/opt/powershell/pwsh"}
            drive.fill(Path(scratch), mounted_at=Path("/"), live=True, outage=3, **programs, **place)
            self.unpack("/", *Path(scratch).iterdir())
        self.run("systemctl", "enable", "--now", "winrm")

    def unpack(self, folder, *paths):
        archive = BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path in paths:
                tar.add(path, path.name)
        self.run("tar", "--extract", "--directory", folder, input=archive.getvalue())

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.address, drive.PORT)) == 0


@contextmanager
def running(count):
    """Fresh hosts, from win-01 on, and their downloads on the mirror."""
    downloads.publish()
    made = [WindowsHost(f"win-{number:02}", 150 + number, _template()) for number in range(1, count + 1)]
    try:
        for host in made:
            host.remove()
        # This only boots them side by side. Their own `start` then installs the stand-in.
        hosts.start_all(made)
        for host in made:
            host.start()
        yield made
    finally:
        for host in made:
            host.remove()


def pool(members):
    return {"os": "windows", "hosts": {host.name: host.settings for host in members}}


def _template():
    """A prepared Linux host, for runc and the packages that the Linux builds need, with PowerShell added."""
    base = fleet._prepared_template(settings.VERSION)
    if not hosts.has_template(name := f"{_RECIPE.path.name}-{base}"):
        host = WindowsHost("template", 250, base)
        host.remove()
        try:
            hosts.Host.start(host)
            host.unpack("/opt", (tools.FOLDER / "programs/powershell").resolve())
            host.unpack("/usr/lib/python3/dist-packages", Path(spnego.__file__).parent)
            host.run("bash", input=(_HERE / "strip.sh").read_text())
            host.kill()
            host.save_as(name)
        finally:
            host.remove()
    return name

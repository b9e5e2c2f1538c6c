"""Containers that stand in for existing hosts, with systemd and sshd. Use them from inside the site."""

import shutil
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.lab import cgroups, disks, keys, pidfile, site
from tests.lab.disks import has_template
from tests.lab.layout import HOST_NETWORK, SOURCE, STATE, LabError
from tests.lab.waiting import until

__all__ = ["SSH_KEY", "USER", "Host", "has_template", "start_all"]

USER = "debian"
SSH_KEY = keys.LOGIN

# The kernel's modules, clock and hardware belong to the machine.
_DROPPED = "-sys_module,-sys_time,-sys_rawio,-wake_alarm"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Host:
    """A host's state is in the site, so a Host of the same name and offset in another process is the same host."""

    def __init__(self, name, offset, template=None):
        if not 2 <= offset <= 254:
            raise ValueError(f"offset {offset} is not between 2 and 254")
        self.name = name
        self.address = f"{HOST_NETWORK}.{offset}"
        self._template = template
        self._folder = STATE / "hosts" / f"{name}-{offset}"
        self._disk = self._folder / "disk"
        self._init = self._folder / "init"
        self._key = keys.FOLDER / f"host-{name}-{offset}"
        self._power = None

    def __repr__(self):
        return f"<Host {self.name} at {self.address}>"

    @property
    def host_key(self):
        return keys.public(self._key)

    @property
    def running(self):
        return pidfile.living(self._init) is not None

    def start(self):
        """Power on, and return when a login over SSH would work."""
        if not site.inside():
            raise LabError("container hosts live in the site: use `python -m tests.lab run`")
        if not self.running:
            self._require_free_address()
            if not self._disk.exists():
                self._install()
            self._power_on()
        self._wait_for_login()

    def kill(self):
        """Cut the power. The disk stays."""
        pidfile.kill(self._init)
        if self._power:
            self._power.wait()
            self._power = None
        cgroups.remove(self._folder.name)
        # The kernel would take a moment to unplug a dead host, during which it still answered pings.
        if self._init.exists():
            cable = "host" + self.address.rpartition(".")[2]
            subprocess.run(["ip", "link", "delete", cable], capture_output=True)
            self._init.unlink()

    def reboot(self):
        """Shut down in good order and boot again."""
        before = pidfile.living(self._init)
        self.run("systemctl", "reboot", check=False)
        until(lambda: pidfile.living(self._init) not in (before, None), f"{self.name} to reboot", seconds=180)
        self._wait_for_login()

    def wipe(self):
        """Start again from a fresh disk (of the host's template, if it has one), with the same address and keys."""
        self.remove()
        self.start()

    def remove(self):
        self.kill()
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def run(self, *argv, input=None, check=True):
        """Run a command as root, without SSH, and return its standard output."""
        if not (pid := pidfile.living(self._init)):
            raise LabError(f"{self.name} is not running")
        enter = ["nsenter", f"--target={pid}", "--all", "setpriv", f"--bounding-set={_DROPPED}", "--"]
        done = subprocess.run(
            [*enter, *argv],
            input=input.encode() if isinstance(input, str) else input or b"",
            env={"PATH": _PATH, "HOME": "/root", "LANG": "C.UTF-8"},
            capture_output=True,
        )
        stdout, stderr = (output.decode(errors="replace") for output in (done.stdout, done.stderr))
        if check and done.returncode:
            error = subprocess.CalledProcessError(done.returncode, argv, stdout, stderr)
            error.add_note(f"on {self.name}: {stdout}{stderr}")
            raise error
        return stdout

    def save_as(self, template):
        """Keep the disk of this stopped host in the cache, for other hosts to start from."""
        if self.running:
            raise LabError(f"{self.name} is running: kill it before saving its disk")
        disks.save(self._disk, self._installed_from(), template)

    def _require_free_address(self):
        for init in self._folder.parent.glob(f"*-{self.address.rpartition('.')[2]}/init"):
            if pidfile.living(init):
                raise LabError(f"{self.address} is taken by the running host {init.parent.name}")

    def _install(self):
        disks.create(self._disk, self._template)
        (self._folder / "template").write_text(self._template or "")
        host_key = self.host_key
        identity = {
            "hostname": f"{self.name}\n",
            "machine-id": f"{uuid.uuid4().hex}\n",
            "ssh/lab_authorized_keys": f"{keys.public(SSH_KEY)}\n",
            "ssh/ssh_host_ed25519_key": self._key.read_text(),
            "ssh/ssh_host_ed25519_key.pub": f"{host_key}\n",
        }
        etc = self._disk / "files" / "etc"
        (etc / "ssh").mkdir(parents=True)
        for name, content in identity.items():
            (etc / name).write_text(content)
        (etc / "ssh" / "ssh_host_ed25519_key").chmod(0o600)

    def _installed_from(self):
        return (self._folder / "template").read_text() or None

    def _power_on(self):
        with (self._folder / "boot.log").open("w") as log:
            self._power = subprocess.Popen(
                ["bash", SOURCE / "boot" / "host-power.sh"],
                env={
                    "PATH": _PATH,
                    "HOST": self._folder,
                    "CGROUPS": cgroups.RECORD,
                    "LAYERS": ":".join(map(str, disks.layers(self._installed_from()))),
                    "ADDRESS": self.address,
                    "GATEWAY": f"{HOST_NETWORK}.1",
                    "DROPPED": _DROPPED,
                },
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _wait_for_login(self):
        until(self._accepts_logins, f"sshd on {self.name}")

    def _accepts_logins(self):
        if self._power and self._power.poll() is not None:
            raise LabError(f"{self.name} did not boot:\n{(self._folder / 'boot.log').read_text()}")
        try:
            with socket.create_connection((self.address, 22), timeout=0.5) as connection:
                greeted = connection.recv(4) == b"SSH-"
        except OSError:
            return False
        # Until systemd removes this file, sshd turns away everyone but root.
        return greeted and not self.run("find", "/run/nologin", check=False)


def start_all(hosts):
    """Start the hosts side by side."""
    with ThreadPoolExecutor(max_workers=16) as pool:
        list(pool.map(Host.start, hosts))

"""What is not the workstation itself: a second hypervisor, and a workstation that reaches only a bastion."""

import os
import subprocess
from contextlib import contextmanager

from tests.lab import disks, hosts, parts
from tests.lab.cache import scripted
from tests.lab.layout import HOST_NETWORK, SERVER, SOURCE, LabError
from tests.lab.stack import Stack

SERVER_LAYER = scripted("server", SOURCE / "recipes" / "server.sh", parts.ROOT, parts.CONTAINER)
WORKSTATION = ["nsenter", "--net=/run/netns/workstation"]


def server_template():
    """A host with a libvirt daemon of its own. The site has no uplink, so `make test-live` builds it beforehand."""
    if not SERVER_LAYER.path.exists():
        raise LabError("the server's template is not built: run `python -m tests.lab.remote` as root")
    disks.TEMPLATES.mkdir(parents=True, exist_ok=True)
    if not (link := disks.TEMPLATES / SERVER_LAYER.path.name).exists():
        link.symlink_to(SERVER_LAYER.path)
    return link.name


@contextmanager
def running(*wanted):
    try:
        hosts.start_all(wanted)
        yield wanted
    finally:
        for host in wanted:
            host.remove()


def login(host):
    return {"address": host.address, "hostKey": host.host_key}


@contextmanager
def workstation(bastion):
    """A network namespace with a route to the bastion, one to the mirror, and no other."""
    subprocess.run(["ip", "netns", "add", "workstation"], check=True)
    try:
        plug = "link add workstation up master hosts type veth peer name eth0 netns workstation"
        subprocess.run(["ip", *plug.split()], check=True)
        lines = ["link set lo up", "link set eth0 up", f"address add {HOST_NETWORK}.9/32 dev eth0"]
        lines += [f"route add {address} dev eth0" for address in (bastion.address, SERVER)]
        subprocess.run([*WORKSTATION, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)
        yield
    finally:
        subprocess.run(["ip", "link", "delete", "workstation"])
        subprocess.run(["ip", "netns", "delete", "workstation"], check=True)


class FarStack(Stack):
    """Its commands run on that workstation."""

    def start(self, *argv, **options):
        return super().start(*WORKSTATION, *argv, **options)


if __name__ == "__main__":
    os.umask(0o022)
    SERVER_LAYER.build()

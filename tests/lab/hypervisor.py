"""The site's own libvirt daemon."""

import shutil
import signal
import subprocess
from pathlib import Path

import psutil

from tests.lab.layout import STATE
from tests.lab.waiting import until


def virsh(*arguments):
    return subprocess.run(["virsh", "--quiet", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def power_cycle():
    """As in a reboot, its daemon, VMs, bridges and run-time state go, and the daemon starts anew."""
    run = Path("/run/libvirt")
    pid_files = [Path("/run/libvirtd.pid"), *run.glob("qemu/kubehatch-*.pid"), *run.glob("network/kubehatch-*.pid")]
    processes = [psutil.Process(int(file.read_text())) for file in pid_files]
    for process in [*processes, *(child for parent in processes[1:] for child in parent.children())]:
        process.send_signal(signal.SIGKILL)
    psutil.wait_procs(processes, timeout=20)
    for bridge in Path("/sys/class/net").glob("virbr*"):
        subprocess.run(["ip", "link", "delete", bridge.name], check=True)
    for folder in ("qemu", "network", "storage"):
        shutil.rmtree(run / folder)
    with (STATE / "libvirtd.log").open("a") as log:
        subprocess.run(["libvirtd", "--daemon"], stdout=log, stderr=log, check=True)
    until(lambda: not subprocess.run(["virsh", "version"], capture_output=True).returncode, "libvirtd to answer")

"""A Windows VM on the real libvirtd. Its disk is empty, so `up` ends when nothing answers."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from tests.lab import settings


def run(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def virsh(*arguments):
    return run("virsh", "--connect", "qemu:///system", *arguments)


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack({})
    for name in ("linux", "windows"):
        run("qemu-img", "create", "-f", "qcow2", stack.folder / f"{name}.qcow2", "1G")
    pool = {"os": "windows", "image": "./windows.qcow2", "memory": "2GiB"}
    hurried = {"connect": "1s", "prepare": "1s"}
    stack.configure(**settings.for_vms(image="./linux.qcow2", workers={"compute": None, "win": pool}, timeouts=hurried))
    try:
        stack.first_output = stack.up("--skip-preview", "--continue-on-error", fails=True)
        yield stack
    finally:
        stack.destroy()


@pytest.fixture(scope="module")
def domain(stack):
    running = [name for name in virsh("list", "--name").split() if name.endswith("-win-01")]
    assert running, stack.first_output
    return ElementTree.fromstring(virsh("dumpxml", running[0]))


def test_libvirt_runs_the_domain_with_enlightenments_a_utc_clock_and_virtio(domain):
    assert {"relaxed", "vapic", "spinlocks", "synic", "stimer"} <= {on.tag for on in domain.find("features/hyperv")}
    assert domain.find("features/acpi") is not None
    assert domain.find("clock").get("offset") == "utc"
    assert domain.find("clock/timer[@name='hypervclock']").get("present") == "yes"
    assert domain.find("cpu/feature[@name='vmx']").get("policy") == "disable"
    assert domain.find("devices/disk[@device='disk']/target").get("bus") == "virtio"


def test_its_cd_is_a_config_drive_with_its_name_and_address(domain):
    iso = domain.find("devices/disk[@device='cdrom']/source").get("file")
    assert "Volume id: config-2\n" in run("isoinfo", "-d", "-i", iso)

    def read(name):
        """Windows reads the Joliet names."""
        return run("isoinfo", "-J", "-i", iso, "-x", f"/openstack/latest/{name}")

    assert json.loads(read("meta_data.json"))["hostname"] == "win-01"
    (link,) = json.loads(read("network_data.json"))["links"]
    assert link["ethernet_mac_address"] == domain.find("devices/interface/mac").get("address")
    assert read("user_data").startswith("#ps1_sysnative\n")


def test_a_vm_that_never_answers_fails_with_its_port_and_its_console_log(stack):
    assert "win-01: connect: no WinRM session with 10.213.0." in stack.first_output
    assert "port 5986" in stack.first_output and "-win-01-console.log" in stack.first_output

"""A Windows VM on the real libvirtd. Its disk is empty, so `up` ends when nothing answers."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from kubehatch.machines import machine
from kubehatch.spec import parse, resolve
from tests.lab import settings

pytestmark = pytest.mark.slow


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


def test_libvirt_accepts_the_enlightenments_of_a_kvm_domain(tmp_path):
    """The lab has no KVM, so this one is defined as an emulated domain, and never started."""
    node = resolve(parse({"workers": {"win": {"os": "windows", "image": "./w.qcow2"}}})).by_name["win-01"]
    (tmp_path / "xsl").write_text(machine._xslt(node, "0123456789", "/nowhere"))
    (tmp_path / "plain").write_text(
        '<domain type="kvm"><name>enlightened</name><memory>65536</memory><os><type arch="x86_64">hvm</type></os>'
        '<features><acpi/></features><cpu mode="maximum"/></domain>'
    )
    (tmp_path / "xml").write_text(run("xsltproc", tmp_path / "xsl", tmp_path / "plain").replace('"kvm"', '"qemu"'))
    virsh("define", "--validate", tmp_path / "xml")
    try:
        domain = ElementTree.fromstring(virsh("dumpxml", "enlightened"))
    finally:
        virsh("undefine", "enlightened")
    assert {"relaxed", "vapic", "spinlocks", "synic", "stimer"} <= {on.tag for on in domain.find("features/hyperv")}
    assert domain.find("clock/timer[@name='hypervclock']").get("present") == "yes"


def test_libvirt_runs_the_domain_with_a_utc_clock_virtio_and_no_nested_virtualisation(domain):
    assert domain.find("features/acpi") is not None
    assert domain.find("clock").get("offset") == "utc"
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

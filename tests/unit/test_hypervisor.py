"""The checks of a hypervisor, with stand-ins for its programs, and the XSLT under the real xsltproc."""

import json
import shutil
import subprocess
from ipaddress import IPv4Network
from xml.etree import ElementTree

import pytest

from kubehatch.machines.preflight import missing_tools, overlaps, problems_of
from kubehatch.machines.stylesheets import stylesheet
from kubehatch.spec import libvirt_names
from tests.unit.plans import plan, with_pin

QEMU = "<capabilities><guest><arch name='x86_64'><domain type='qemu'/></arch></guest></capabilities>"
needs_xsltproc = pytest.mark.skipif(not shutil.which("xsltproc"), reason="xsltproc is not installed")


@pytest.mark.parametrize(
    ("settings", "used", "free"),
    [
        ({}, ["10.213.0.0/24", "10.213.1.7/32"], "10.213.2.0/24"),
        ({}, ["10.0.0.0/8"], "172.29.0.0/24"),
        ({"network": {"podCidr": "172.29.0.0/16"}}, ["10.0.0.0/8"], "192.168.128.0/24"),
        ({"network": {"cidr": "10.213.0.0/23"}}, ["10.213.1.0/24"], "10.213.2.0/23"),
    ],
)
def test_an_overlap_is_refused_with_a_free_range_that_works(settings, used, free):
    in_use = dict.fromkeys(map(IPv4Network, used), "the VPN")
    (problem,) = overlaps(plan(settings), in_use)
    assert f"overlaps the VPN, {used[0]}; {free} is free" in problem.cause
    assert not list(overlaps(plan(with_pin(settings, problem)), in_use))


def test_no_range_is_offered_if_none_is_free():
    (problem,) = overlaps(plan(), dict.fromkeys(map(IPv4Network, ["10.0.0.0/8", "128.0.0.0/1"]), "the VPN"))
    assert problem.cause.endswith("choose another range")


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def check(capabilities=QEMU, network="", routes=(), emulation=True):
        answers = {"capabilities": capabilities, "net-list": network and " lan \n", "net-dumpxml": network}
        for name, answer in (answers | {"route": json.dumps(routes)}).items():
            if answer is not None:
                (tmp_path / name).write_text(answer)
        if not (tmp_path / "sh").exists():
            (tmp_path / "sh").symlink_to("/bin/sh")
        for program, verb in (("virsh", "$4"), ("ip", "$3")):
            (tmp_path / program).write_text(f'#!/bin/sh\nexec /bin/cat "${{0%/*}}/{verb}"\n')
            (tmp_path / program).chmod(0o755)
        return "\n".join(map(str, problems_of(plan(emulation=emulation), "local")))

    return check


def test_a_hypervisor_with_room_passes(check):
    routes = [{"dst": "default"}, {"dst": "0.0.0.0/1", "dev": "tun0"}, {"dst": "10.213.1.0/24", "dev": "eth0"}]
    assert check(network="<network><ip family='ipv6' address='fd00::1' prefix='64'/></network>", routes=routes) == ""


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"capabilities": None}, "usermod -aG libvirt"),
        ({"capabilities": "<capabilities/>"}, "install qemu-system-x86"),
        ({"emulation": False}, "pulumi config set emulation true"),
        ({"network": "<network><ip address='10.213.9.1' netmask='255.255.0.0'/></network>"}, "libvirt network lan"),
        ({"routes": [{"dst": "10.213.0.9", "dev": "wg0"}]}, "route through wg0"),
    ],
)
def test_what_a_hypervisor_lacks_is_named_with_its_fix(check, state, words):
    assert words in check(**state)


def test_a_missing_tool_is_named_with_its_package(check):
    check()
    assert [problem.cause for problem in missing_tools()] == [
        "xsltproc is not on PATH; install xsltproc (Fedora: libxslt)"
    ]


def transformed(folder, document, name, /, **values):
    (file := folder / "sheet.xsl").write_text(stylesheet(name, **values))
    return ElementTree.fromstring(
        subprocess.check_output(["xsltproc", "--nonet", file, "-"], input=document, text=True)
    )


@needs_xsltproc
def test_a_domain_gets_its_disks_by_path_a_console_log_and_no_screen(tmp_path):
    folder, volumes = '/srv/it\'s <a> "{pool}" & more', [libvirt_names.volume("n-01", disk) for disk in ("", "data")]
    disks = "".join(f"<disk type='volume'><source volume='{v}'/><target dev='vda'/></disk>" for v in volumes)
    seed = "<disk type='file' device='cdrom'><source file='/seed.iso'/></disk>"
    given = f"<domain type='kvm'><name>n</name><devices>{disks}{seed}<graphics type='spice'/></devices></domain>"
    domain = transformed(tmp_path, given, "domain", uuid="1234", folder=folder, log="/log")
    found = [(disk.find("source").get("file"), disk.findtext("serial")) for disk in domain.iter("disk")]
    assert found == [(f"{folder}/{volumes[0]}", None), (f"{folder}/{volumes[1]}", "data"), ("/seed.iso", None)]
    assert (domain.get("type"), domain.findtext("name"), domain.findtext("uuid")) == ("kvm", "n", "1234")
    assert domain.find("devices/serial/log").get("file") == "/log"
    assert domain.find("devices/graphics") is None


@needs_xsltproc
def test_only_qemu_may_enter_the_pool(tmp_path):
    pool = transformed(tmp_path, "<pool><target><path>/p</path></target></pool>", "pool", account="64055:993")
    assert [element.text for element in pool.find("target").iter() if not len(element)] == [
        "/p",
        "0700",
        "64055",
        "993",
    ]

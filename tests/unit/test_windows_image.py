"""From an installation ISO to a VM that answers: the discs, the scripts on them, and the QEMU that runs Setup."""

import configparser
import io
import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pycdlib
import pytest

from kubehatch.machines import machine
from kubehatch.machines.seed import write_iso
from kubehatch.machines.windows_image import Recipe, answer_disc, build
from kubehatch.operations.pki import Keys
from kubehatch.operations.windows_logins import winrm_target
from kubehatch.spec import SettingsError, parse, resolve
from kubehatch.transport import StepFailed
from kubehatch.transport.winrm import WinRmConnection
from tests.lab import tools
from tests.lab.stack import Stack
from tests.lab.waiting import until
from tests.lab.windows.loopback import Loopback

KEY = "AAAAA-BBBBB-CCCCC-DDDDD-12345"
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-system-x86_64"), reason="QEMU is not installed")


def extract(iso, folder):
    """By the Joliet names, as Windows reads it."""
    (disc := pycdlib.PyCdlib()).open(iso)
    with closing(disc):
        for parent, _, names in disc.walk(joliet_path="/"):
            (folder / parent[1:]).mkdir(exist_ok=True)
            for name in names:
                disc.get_file_from_iso(str(folder / parent[1:] / name), joliet_path=str(Path(parent, name)))


def installation_iso(path, report):
    """Stands in for Setup: a boot sector that writes `report` to COM1, and powers off through ACPI."""
    code = bytes.fromhex(
        "31c08ed8fc"  # ds = 0, and strings run forward
        "be1d7cbaf803"  # si = the text, dx = COM1
        "ac84c07403eeebf8"  # send bytes until a zero
        "ba0406b80020ef"  # sleep state 5, to the PM1a control port
        "f4ebfd"  # halt
    )
    (iso := pycdlib.PyCdlib()).new()
    iso.add_fp(io.BytesIO((code + report.encode()).ljust(2048, b"\0")), 2048, "/BOOT.;1")
    iso.add_eltorito("/BOOT.;1", "/BOOT.CAT;1")
    iso.write(path)
    return path


@pytest.fixture
def recipe(tmp_path):
    (installer := tmp_path / "init.msi").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1"))
    virtio = write_iso("virtio", "virtio-win", {f"{name}/2k22/amd64/a.inf": "" for name in ("viostor", "NetKVM")})
    iso = installation_iso(tmp_path / "server, 2022.iso", "\nkubehatch: sealed\n")
    return Recipe(iso, Path(virtio), installer, "2022", 3, KEY, emulation=True, deadline=60)


def test_the_answer_file_read_back_from_its_disc_has_the_key_the_edition_and_the_drivers(recipe, tmp_path):
    extract(answer_disc(recipe), tmp_path)
    answers = ElementTree.parse(tmp_path / "autounattend.xml")
    assert answers.getroot().tag == "{urn:schemas-microsoft-com:unattend}unattend"
    assert answers.findtext(".//{*}ProductKey/{*}Key") == KEY
    assert answers.findtext(".//{*}InstallFrom/{*}MetaData/{*}Value") == "3"
    assert [path.text for path in answers.iterfind(".//{*}Path")] == [r"E:\viostor\2k22\amd64", r"E:\NetKVM\2k22\amd64"]
    assert (tmp_path / answers.findtext(".//{*}CommandLine").rpartition("F:\\")[2].replace("\\", "/")).is_file()
    extract(answer_disc(replace(recipe, product_key=None)), tmp_path)
    assert "ProductKey" not in (tmp_path / "autounattend.xml").read_text()


@pytest.mark.parametrize(
    ("fault", "verdict"), [("none", "sealed"), ("sysprep", "failed: Sysprep failed: Error SYSPRP")]
)
def test_the_discs_script_seals_the_image_or_says_why_not_and_powers_off(recipe, tmp_path, fault, verdict):
    host = Loopback(tmp_path / "drive")
    host.fault(fault)
    extract(answer_disc(recipe), host.drive)
    host.run_file("kubehatch/start.ps1")
    assert host.events()[-2].startswith(f"serial kubehatch: {verdict}") and host.events()[-1] == "power off"
    (settings := configparser.ConfigParser()).read(next(host.drive.rglob("cloudbase-init.conf")))
    assert settings["DEFAULT"]["metadata_services"].endswith("ConfigDriveService")


@needs_qemu
def test_qemu_boots_the_installation_iso_and_the_image_appears_once_it_is_sealed(recipe, tmp_path):
    build(recipe, output := tmp_path / "win.qcow2")
    assert "32 GiB" in subprocess.run(["qemu-img", "info", output], check=True, capture_output=True, text=True).stdout


@needs_qemu
@pytest.mark.parametrize(
    ("report", "cause"), [("kubehatch: failed: no room", "failed: no room"), ("", "without a report")]
)
def test_an_installation_that_failed_leaves_no_image(recipe, tmp_path, report, cause):
    installation_iso(recipe.iso, report)
    with pytest.raises(StepFailed, match=cause):
        build(recipe, tmp_path / "win.qcow2")
    assert not list(tmp_path.glob("*win.qcow2*"))


def test_wrong_files_are_refused_before_qemu_starts(recipe):
    mixed_up = replace(recipe, iso=recipe.virtio, cloudbase_init=recipe.iso, release="2025")
    for wrong in (mixed_up, replace(mixed_up, virtio=recipe.cloudbase_init)):
        with pytest.raises(SettingsError) as error:
            build(wrong, recipe.iso)
        assert {problem.key for problem in error.value.problems} >= {"OUTPUT", "--iso", "--cloudbase-init", "--virtio"}


def test_after_its_config_drives_script_a_vm_takes_the_generated_password_with_the_stacks_certificate(tmp_path):
    plan, keys = (
        resolve(parse({"workers": {"win": {"os": "windows", "image": "./w.qcow2"}}})),
        Keys.generate("ECDSA-P256"),
    )
    node, host = plan.by_name["win-01"], Loopback(tmp_path)
    extract(machine._seed(plan, node, keys), tmp_path)
    # cloudbase-init runs the user data as a .ps1 file.
    (tmp_path / "openstack/latest/user_data").rename(tmp_path / "user_data.ps1")
    host.run_file("user_data.ps1")
    until(lambda: not host.state("task-kubehatch-winrm"), "the listener's task to end")
    assert host.state("listeners") == ["HTTPS"] and host.state("winrm-auth") == {"Basic": "false"}
    assert not list(tmp_path.rglob("*.pfx"))
    target = replace(winrm_target(plan, node, keys), address="127.0.0.1", port=host.port, server_name=str(node.address))
    with host, closing(WinRmConnection(target)) as connection:
        connection.open(0)
        with pytest.raises(StepFailed, match="refused the password of Administrator"):
            host.connect(ca_certificate=target.ca_certificate, server_name=target.server_name).open(0)


@needs_qemu
def test_the_command_takes_the_product_key_from_the_stacks_secret(recipe, tmp_path, monkeypatch):
    tools.install()
    monkeypatch.setenv("PATH", f"{tools.BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PULUMI_SKIP_UPDATE_CHECK", "true")
    stack = Stack(tmp_path / "project", {"emulation": True})
    stack.pulumi("config", "set", "--secret", "--path", "windows.productKey", KEY)
    files = ["--iso", str(recipe.iso), "--virtio", str(recipe.virtio), "--cloudbase-init", str(recipe.cloudbase_init)]
    output = stack.run(str(Path(sys.executable).with_name("kubehatch")), "windows-image", "win.qcow2", *files)
    assert "with a product key" in output and KEY not in output + stack.file.read_text()
    assert (stack.folder / "win.qcow2").exists()

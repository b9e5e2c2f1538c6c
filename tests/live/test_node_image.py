"""An image is baked under emulation, and a guest that boots from it is prepared without a download."""

import filecmp
import subprocess
import tarfile

import pytest

from kubehatch.machines import image_file, scratch_vm
from kubehatch.operations import linux
from kubehatch.operations.supply import Supply
from kubehatch.spec import parse, resolve
from kubehatch.transport import Step
from tests.lab import mirror, parts, servers, settings
from tests.lab.layout import MIRROR_PORT, REGISTRY_PORT

pytestmark = [pytest.mark.slow, pytest.mark.vms]
PROXY_LOGIN, PASSWORD = ("me", "through-the-wall"), "for-the-private-registry"


@pytest.fixture(scope="module")
def stack(new_stack):
    with servers.proxy(3128, PROXY_LOGIN) as (proxy, _):
        secrets = {
            "proxy": {"url": proxy, "username": PROXY_LOGIN[0], "password": PROXY_LOGIN[1]},
            "mirrors": {"servers": {"registry.example": {"username": "me", "password": PASSWORD}}},
        }
        stack = new_stack(settings.for_vms(**secrets))
        stack.run("kubehatch", "image", "build", "node.qcow2")
        yield stack


def test_the_image_holds_no_secret_and_no_identity(stack):
    image, root = stack.folder / "node.qcow2", stack.folder / "root.raw"
    secrets = ["-e", PROXY_LOGIN[1], "-e", PASSWORD]
    assert subprocess.run(["grep", "--quiet", "--fixed-strings", *secrets, image], env={"LC_ALL": "C"}).returncode == 1
    subprocess.run(["qemu-img", "convert", "-O", "raw", image, root], check=True)

    def read(request):
        return subprocess.check_output(["debugfs", "-R", request, f"{root}?offset={2**20}"], text=True)

    assert "kubeadm-" in read("ls /opt/kubehatch")
    assert "ssh_host_" not in (ssh := read("ls /etc/ssh")) and "sshd_config" in ssh
    assert read("cat /etc/machine-id") == "" and read("cat /etc/hostname") == "localhost\n"
    assert "kubehatch" not in read("cat /etc/passwd") + read("ls /home") + read("cat /etc/shadow")
    assert "instance" not in read("ls /var/lib/cloud") and "values" not in read("ls /etc/kubehatch")
    assert "image" not in read("cat /etc/hosts")


def test_a_guest_from_it_is_prepared_with_nothing_delivered_downloaded_or_installed(stack, tmp_path):
    plan, reports = resolve(parse(settings.for_vms())), []
    with (
        servers.refused(MIRROR_PORT, REGISTRY_PORT),
        scratch_vm.booted(plan, "controller-01", stack.folder / "node.qcow2", tmp_path) as vm,
    ):
        step = linux.preparation(plan, vm.node, vm.keys)
        linux.deliver_over(vm.connection, plan, vm.node, step, reports.append)
        assert (reports, vm.connection.run(step).splitlines()) == ([], ["prepared"])
        assert f"prepared={step.values['STAMP']}" in vm.connection.run(Step("inspect"))


def test_a_pack_for_vms_holds_their_image_and_the_packages_that_a_guest_from_it_lacks(stack, tmp_path, monkeypatch):
    stack.run("kubehatch", "downloads", "pack", "site.pack")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    plan = resolve(parse(settings.for_vms(downloads={"pack": str(stack.folder / "site.pack")})))
    with servers.refused(MIRROR_PORT, REGISTRY_PORT):
        assert filecmp.cmp(image_file.fetch(plan, plan.spec.image), parts.DISK.path / mirror.IMAGE_PATH[1:], False)
        with tarfile.open(Supply(plan).packages("debian-13").path) as packages:
            assert {"./keepalived.deb", "./nftables.deb", "./Packages"} <= set(packages.getnames())

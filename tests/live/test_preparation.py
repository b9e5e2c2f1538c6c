"""What a preparation that is held up means for the rest of the run."""

import subprocess

import pytest

from tests.lab import settings
from tests.lab.fleet import Fleet
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow


def test_a_control_plane_that_waits_for_its_packages_holds_up_neither_its_images_nor_init(new_stack):
    with Fleet(prepared=False) as stock:
        first, second, _ = hosts = stock.control_planes(3)
        probes.hold_package_lock(second, 3600)
        stack = new_stack(settings.for_containers(hosts))

        with stack.start("pulumi", "up", "--yes", "--non-interactive", stdout=subprocess.PIPE) as run:
            try:
                until(lambda: first.run("cat", "/etc/kubehatch/phase", check=False) == "joined\n", "init", seconds=120)
                until(lambda: "kube-apiserver" in second.run("ctr", "-n=k8s.io", "images", "ls"), "the images")
                assert second.run("find", "/etc/kubehatch", "-name", "prepared") == ""
            finally:
                second.run("systemctl", "stop", "updates")
            output, _ = run.communicate()

        assert run.returncode == 0, output
        assert [host.run("cat", "/etc/kubehatch/phase") for host in hosts] == ["joined\n"] * 3

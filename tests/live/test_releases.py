"""A stack that a released kubehatch made opens in this one, and no machine is replaced."""

import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.lab import settings
from tests.lab.layout import CHECKOUT
from tests.live import probes

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("commit", ["0de3f4b", "f229c6c"])]


@contextmanager
def released(stack, commit, folder):
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", commit, "components", "scripts"])
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive, check=True)
    (folder / "scripts").rename(folder / "components" / "scripts")
    (folder / "components").rename(folder / "kubehatch")
    stack.environment["PYTHONPATH"] = str(folder)
    yield
    del stack.environment["PYTHONPATH"]
    assert (folder / "kubehatch" / "__pycache__").exists(), "the release did not run"


def require_nothing_lost(preview):
    assert not re.search(r"\d+ to (replace|delete)", preview), preview


def test_a_cluster_on_existing_hosts_takes_an_edit_and_keeps_its_pods(commit, fleet, new_stack, tmp_path):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(1)))
    with released(stack, commit, tmp_path):
        stack.up()
    probes.run(stack, *probes.web())
    before = probes.cluster_uid(stack), probes.pid_of(fleet["compute-01"], "httpd")
    require_nothing_lost(stack.pulumi("preview", "--refresh"))
    print(stack.up(kubelet={"maxPods": 77}))
    assert (probes.cluster_uid(stack), probes.pid_of(fleet["compute-01"], "httpd")) == before
    stack.expect_no_changes()


def test_its_network_disks_and_vms_stay(commit, new_stack, tmp_path):
    stack = new_stack(settings.for_vms())
    # The VMs need not finish their boot for this.
    made = [option for option in settings.MACHINES_ONLY if "Machine" not in option]
    made += ["--target=**machines:Machine::**", "--target=**machines:Machine$libvirt:**"]
    with released(stack, commit, tmp_path):
        assert "Domain cluster-compute-01 created" in stack.pulumi("up", "--yes", "--skip-preview", *made)
    preview = stack.pulumi("preview", "--refresh")
    stack.destroy()
    require_nothing_lost(preview)
    assert not re.search(r"libvirt:\S+ \S+ (create|update)", preview), preview

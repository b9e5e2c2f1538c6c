"""A 1+1 cluster of VMs, run by a user who is not root: its edits, and what happens behind its back."""

import time

import pytest

from tests.lab import hypervisor, settings
from tests.lab.hypervisor import virsh
from tests.lab.waiting import until
from tests.live.probes import in_vm

pytestmark = [pytest.mark.slow, pytest.mark.vms]
WORKER = "compute-01"


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack(settings.for_two_vms(), unprivileged=True)
    stack.up()
    yield stack
    stack.destroy()


@pytest.fixture
def worker(stack):
    return next(domain for domain in virsh("list", "--all", "--name").split() if domain.endswith(WORKER))


def clock_is_right(stack, node):
    before = time.time()
    return before - 5 < int(in_vm(stack, "date +%s", node)) < time.time() + 5


def boots(stack):
    """Of the nodes that are Ready."""
    template = '{range .items[*]}{.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status}{"\\n"}{end}'
    said = stack.kubectl("get", "nodes", f"--output=jsonpath={template}", "--request-timeout=20s", fails=None)
    return {line.split()[0] for line in said.splitlines() if line.endswith(" True")}


def test_both_nodes_are_ready_and_a_refreshed_preview_shows_no_changes(stack):
    assert stack.ready_nodes() == {"controller-01", WORKER}
    stack.pulumi("refresh", "--yes", "--skip-preview")
    stack.expect_no_changes()


def test_an_edit_that_would_lose_a_disk_is_refused(stack):
    assert "kubehatch replace controller-01" in stack.refusal(controlPlane={"disk": "9GiB"})
    assert "gets another image" in stack.refusal(image={"source": "debian-13", "checksum": f"sha256:{'0' * 64}"})


def test_a_resized_vm_keeps_its_data(stack):
    in_vm(stack, "echo kept >note")
    stack.up(controlPlane={"cpus": 3, "memory": "4608MiB", "disk": "12GiB", "extraDisks": {"data": "1GiB"}})
    assert in_vm(stack, "cat note; nproc; sudo blockdev --getsize64 /dev/disk/by-id/virtio-data").split() == [
        "kept",
        "3",
        str(2**30),
    ]
    assert int(in_vm(stack, "awk '/MemTotal/ {print $2}' /proc/meminfo")) > 4.2 * 2**20
    assert int(in_vm(stack, "df --output=size / | tail -n1")) > 11 * 2**20
    stack.expect_no_changes("--refresh")


def test_a_vm_that_the_hypervisor_suspended_wakes_with_the_right_time(stack, worker):
    virsh("managedsave", worker)
    # Here the time that passes is the fault itself.
    time.sleep(15)
    virsh("start", worker)
    until(lambda: clock_is_right(stack, WORKER), "the clock to catch up")
    assert "this VM was suspended" in in_vm(stack, "sudo journalctl --unit=kubehatch-clock", WORKER)


def test_a_paused_vm_is_reported_as_that_and_a_deleted_one_is_mended_by_a_refresh(stack, worker):
    in_vm(stack, "echo kept >note; sync", WORKER)
    before = boots(stack)
    virsh("suspend", worker)
    assert f"{WORKER}: its VM is paused" in stack.pulumi("refresh", "--preview-only")
    virsh("destroy", worker)
    virsh("undefine", worker)
    stack.up("--refresh", "--skip-preview")
    until(lambda: len(boots(stack) - before) == 1, "the worker to be Ready after a new boot", seconds=120, pause=3)
    assert in_vm(stack, "cat note", WORKER) == "kept"


def test_the_cluster_returns_by_itself_after_the_hypervisor_lost_power(stack):
    before = boots(stack)
    assert len(before) == 2
    hypervisor.power_cycle()
    until(lambda: len(boots(stack) - before) == 2, "both nodes to be Ready after a new boot", seconds=900, pause=5)
    assert clock_is_right(stack, "controller-01") and clock_is_right(stack, WORKER)


def test_a_worker_that_leaves_takes_its_vm_and_its_disks_along(stack, worker):
    stack.up("--skip-preview", absent=[WORKER])
    assert [node["metadata"]["name"] for node in stack.get("nodes")["items"]] == ["controller-01"]
    assert WORKER not in virsh("list", "--all", "--name") + virsh("vol-list", worker.removesuffix(f"-{WORKER}"))

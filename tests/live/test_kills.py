"""Pulumi is killed with SIGKILL in the middle of each kind of step. Each time, the next `kubehatch up` finishes."""

import subprocess

import psutil
import pytest

from tests.lab import settings
from tests.lab.fleet import Fleet
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fleet():
    with Fleet(version=settings.EARLIER_VERSION) as prepared:
        yield prepared


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    hosts = fleet.control_planes(1), fleet.workers(1)
    return new_stack(settings.for_containers(*hosts, kubernetesVersion=settings.EARLIER_VERSION))


def runs(host, command):
    return lambda: host.run("pgrep", "--full", command, check=False)


def kill_when(stack, moment, *command):
    """Start a run, and at the moment given kill it with everything that it started."""
    with (stack.folder / "killed.log").open("w+") as log:
        process = stack.start(*command, stdout=log, stderr=subprocess.STDOUT)
        until(lambda: moment() or process.poll() is not None, "the moment to kill", seconds=300)
        log.seek(0)
        assert process.poll() is None, log.read()
    for member in (process, *psutil.Process(process.pid).children(recursive=True)):
        member.kill()
    process.wait()


def finish(stack, fleet, control_planes, workers):
    stack.run("kubehatch", "up", "--yes")
    stack.save_kubeconfig()
    assert (
        stack.ready_nodes()
        == {node["metadata"]["name"] for node in stack.get("nodes")["items"]}
        == {*control_planes, *workers}
    )
    assert probes.etcd_voters(fleet[control_planes[0]]) == control_planes
    assert len({probes.cluster_uid(stack, fleet[name]) for name in control_planes}) == 1
    assert probes.tokens(stack) == []


def test_kills_during_preparation_init_and_a_workers_join(stack, fleet):
    kill_when(stack, runs(fleet["controller-01"], "run.sh timed"), "pulumi", "up", "--yes", "--skip-preview")
    kill_when(stack, runs(fleet["controller-01"], "^kubeadm init"), "kubehatch", "up", "--yes")
    kill_when(stack, runs(fleet["compute-01"], "^kubeadm join"), "kubehatch", "up", "--yes")
    finish(stack, fleet, ["controller-01"], ["compute-01"])


def test_a_kill_during_an_upgrade(stack, fleet):
    stack.configure(kubernetesVersion=settings.VERSION)
    kill_when(stack, runs(fleet["controller-01"], "^kubeadm upgrade apply --config"), "kubehatch", "up", "--yes")
    kill_when(stack, runs(fleet["controller-01"], "^kubectl .* drain compute-01"), "kubehatch", "up", "--yes")
    finish(stack, fleet, ["controller-01"], ["compute-01"])
    for node in stack.get("nodes")["items"]:
        assert node["status"]["nodeInfo"]["kubeletVersion"] == f"v{settings.VERSION}"
        assert not node["spec"].get("unschedulable")


def test_a_kill_during_a_control_planes_join(stack, fleet):
    stack.configure(controlPlane=settings.pool(fleet.control_planes(3)))
    kill_when(stack, runs(fleet["controller-02"], "^etcd "), "kubehatch", "up", "--yes")
    finish(stack, fleet, ["controller-01", "controller-02", "controller-03"], ["compute-01"])


def test_a_kill_during_a_removal(stack, fleet):
    stack.configure(absent=["controller-01"])
    kill_when(stack, lambda: not runs(fleet["controller-01"], "^/usr/sbin/keepalived")(), "kubehatch", "up", "--yes")
    finish(stack, fleet, ["controller-02", "controller-03"], ["compute-01"])
    assert fleet["controller-01"].run("ctr", "-n", "k8s.io", "tasks", "ls", "--quiet") == ""

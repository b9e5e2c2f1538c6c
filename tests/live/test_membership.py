"""Nodes come and go, and no control plane is special. The cluster starts as 1+1."""

import pytest

from tests.lab import settings
from tests.live import probes

pytestmark = pytest.mark.slow
FLAG = "--audit-log-maxage=30"


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(1)))
    stack.up(extraArgs={"apiServer": {"audit-log-maxage": "30"}, "kubelet": {"v": "1"}})
    stack.uid = probes.cluster_uid(stack)
    return stack


def controllers(*numbers):
    return [f"controller-{number:02}" for number in numbers]


def logins(host):
    return host.run("journalctl", "--unit=ssh").count("Accepted publickey")


def test_two_control_planes_and_a_worker_join_with_no_token_left_and_no_step_on_the_other_worker(stack, fleet):
    stack.kubectl("delete", "secrets", "--namespace=kube-system", "--all")
    before = logins(fleet["compute-01"])
    stack.up(controlPlane=settings.pool(fleet.control_planes(3)), workers={"compute": settings.pool(fleet.workers(2))})
    assert len(stack.ready_nodes()) == 5
    assert probes.etcd_voters(fleet["controller-01"]) == controllers(1, 2, 3)
    assert logins(fleet["compute-01"]) == before > 0
    assert FLAG in probes.arguments_of(fleet["controller-03"], "kube-apiserver")
    assert "--v=1" in probes.arguments_of(fleet["compute-02"], "kubelet")


def test_a_worker_that_a_disruption_budget_holds_does_not_leave(stack, fleet):
    probes.run(stack, *probes.web(node="compute-02", min_available=1))
    output = stack.up(fails=True, absent=["compute-02"], timeouts={"drain": "6s"})
    assert "compute-02: drain" in output
    assert "web-" in output
    assert not stack.get("node", "compute-02")["spec"].get("unschedulable")
    assert probes.pid_of(fleet["compute-02"], "httpd")
    stack.kubectl("delete", "poddisruptionbudget", "web")


def test_a_worker_and_the_first_control_plane_are_removed_by_name(stack, fleet):
    stack.up(absent=["compute-02", "controller-01"], timeouts=settings.TIMEOUTS)
    assert {node["metadata"]["name"] for node in stack.get("nodes")["items"]} == {*controllers(2, 3), "compute-01"}
    assert probes.etcd_voters(fleet["controller-02"]) == controllers(2, 3)
    for name in ("compute-02", "controller-01"):
        assert fleet[name].run("ctr", "-n", "k8s.io", "tasks", "ls", "--quiet") == ""


def test_a_worker_joins_without_the_first_control_plane(stack):
    stack.up(absent=["controller-01"])
    assert "compute-02" in stack.ready_nodes()


def test_a_control_plane_join_that_fails_halfway_leaves_no_learner_after_the_next_run(stack, fleet):
    # The new member is announced, but its peers can never reach it.
    rules = "type filter hook input priority 0; tcp dport 2380 drop; tcp sport 2380 drop;"
    block = f"table inet fault {{ chain peers {{ {rules} }}; }}"
    fleet["controller-01"].run("nft", "--file", "-", input=block)
    assert "controller-01: join: " in stack.up(fails=True, absent=None, timeouts={"join": "20s"})
    with pytest.raises(AssertionError, match="isLearner"):
        probes.etcd_voters(fleet["controller-02"])
    fleet["controller-01"].run("nft", "delete", "table", "inet", "fault")
    stack.up(timeouts=settings.TIMEOUTS)
    assert probes.etcd_voters(fleet["controller-02"]) == controllers(1, 2, 3)


def test_a_wiped_first_control_plane_never_starts_a_second_cluster(stack, fleet):
    fleet["controller-01"].wipe()
    for name in controllers(2, 3):
        fleet[name].kill()
    output = stack.up("--refresh", "--skip-preview", fails=True, timeouts={"join": "3s"})
    assert "a second cluster is never made" in output
    assert fleet["controller-01"].run("find", "/etc/kubernetes", "-type", "f", check=False) == ""


def test_it_rejoins_once_the_others_are_back(stack, fleet):
    for name in controllers(2, 3):
        fleet[name].start()
    stack.up(timeouts=settings.TIMEOUTS)
    assert {probes.cluster_uid(stack, host) for host in fleet.control_planes(3)} == {stack.uid}
    assert probes.etcd_voters(fleet["controller-01"]) == controllers(1, 2, 3)


def test_a_dead_control_plane_leaves_before_its_successor_joins_and_a_dead_worker_leaves_too(stack, fleet):
    fleet["controller-02"].kill()
    fleet["compute-02"].kill()
    successor = settings.pool(fleet.control_planes(4)[3:])["hosts"]
    output = stack.up(controlPlane={"hosts": successor | {"controller-02": None}}, absent=["compute-02"])
    assert "controller-02: it is dead, so it leaves first" in output
    assert probes.etcd_voters(fleet["controller-04"]) == controllers(1, 3, 4)
    assert {node["metadata"]["name"] for node in stack.get("nodes")["items"]} == {*controllers(1, 3, 4), "compute-01"}


def test_a_control_plane_does_not_leave_if_that_would_cost_the_quorum(stack, fleet):
    fleet["controller-03"].kill()
    output = stack.up("--skip-preview", fails=True, absent=["compute-02", "controller-04"])
    assert "etcd would lose its quorum without controller-04" in output
    assert probes.etcd_voters(fleet["controller-04"]) == controllers(1, 3, 4)
    fleet["controller-03"].start()
    stack.up(absent=["compute-02"])


def test_three_control_planes_become_one(stack, fleet):
    stack.up(controlPlane={"hosts": {"controller-01": None, "controller-03": None}}, absent=["compute-02"])
    assert probes.etcd_voters(fleet["controller-04"]) == controllers(4)
    assert probes.cluster_uid(stack) == stack.uid
    probes.require_dns_from_a_pod(stack, "client")

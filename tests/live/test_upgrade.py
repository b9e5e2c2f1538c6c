"""One minor release up, on 3+2, under load."""

import pytest

from tests.lab import mirror, settings
from tests.lab.fleet import Fleet
from tests.live import probes

pytestmark = pytest.mark.slow
OLD, NEW = settings.EARLIER_VERSION, settings.VERSION
FLAGS = {
    "apiServer": ("kube-apiserver", "audit-log-maxage", "30"),
    "controllerManager": ("kube-controller-manager", "cluster-name", "lab"),
    "scheduler": ("kube-scheduler", "kube-api-burst", "123"),
    "etcd": ("etcd", "quota-backend-bytes", "3000000000"),
    "kubelet": ("kubelet", "v", "1"),
}


@pytest.fixture(scope="module")
def fleet():
    with Fleet(version=OLD) as prepared:
        yield prepared


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(3), fleet.workers(2), kubernetesVersion=OLD))
    stack.up(extraArgs={component: {flag: value} for component, (_, flag, value) in FLAGS.items()})
    probes.run(stack, *probes.web(replicas=2, min_available=1, node_port=30080))
    return stack


def kubelets(stack):
    return {
        node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"][1:]
        for node in stack.get("nodes")["items"]
    }


def cordoned(stack):
    return {node["metadata"]["name"] for node in stack.get("nodes")["items"] if node["spec"].get("unschedulable")}


def test_an_upgrade_that_fails_before_it_changed_anything_can_be_undone(stack):
    with mirror.broken(f"/dl.k8s.io/release/v{NEW}/bin/linux/amd64/kubeadm"):
        assert "controller-01: prepare: cannot download" in stack.up(fails=True, kubernetesVersion=NEW)
    stack.up(kubernetesVersion=OLD)
    assert set(kubelets(stack).values()) == {OLD}


def test_every_node_has_its_downloads_before_any_node_changes(stack, fleet):
    output = stack.up(kubernetesVersion=NEW, fails=True, kubelet={"noSuchSetting": True})
    assert "controller-01: configure-pods: kubeadm refuses the settings" in output
    for host in fleet.control_planes(3) + fleet.workers(2):
        assert f"kube-proxy:v{NEW}" in host.run("ctr", "-n=k8s.io", "images", "ls", "-q")
        assert NEW in host.run(f"/opt/kubehatch/kubelet-{NEW}/kubelet", "--version")
    assert {host.run("kubeadm", "version", "-o=short") for host in fleet.workers(2)} == {f"v{OLD}\n"}
    stack.up(kubernetesVersion=OLD, kubelet={"noSuchSetting": None})
    assert set(kubelets(stack).values()) == {OLD}


def test_an_upgrade_stops_at_a_blocked_drain_resumes_and_leaves_no_gap_over_5_s(stack, fleet):
    probes.run(stack, *probes.web("single", node="compute-02", min_available=1))
    stack.kubectl("cordon", "controller-02")
    with probes.Writer(stack) as writer, probes.Reader(f"http://{fleet['controller-01'].address}:30080") as reader:
        output = stack.up(fails=True, kubernetesVersion=NEW, timeouts={"drain": "40s"})
        assert "compute-02: drain" in output, output
        assert "single-" in output
        assert kubelets(stack) == dict.fromkeys(stack.ready_nodes(), NEW) | {"compute-02": OLD}
        assert cordoned(stack) == {"controller-02"}

        assert "cannot be downgraded" in stack.up(fails=True, kubernetesVersion=OLD)

        stack.kubectl("delete", "poddisruptionbudget", "single")
        stack.up(kubernetesVersion=NEW)
    print(f"longest gaps: API {writer.longest_gap:.1f} s, Service {reader.longest_gap:.1f} s")
    assert set(kubelets(stack).values()) == {NEW}
    assert cordoned(stack) == {"controller-02"}
    assert writer.lost() == set()
    assert max(writer.longest_gap, reader.longest_gap) < 5


def test_every_component_is_new_and_keeps_its_flag_and_a_snapshot_came_first(stack, fleet):
    pods = stack.get("pods", "--namespace=kube-system")["items"]
    images = {pod["spec"]["containers"][0]["image"] for pod in pods}
    assert {image.rpartition(":v")[2] for image in images if "k8s.io/kube-" in image} == {NEW}
    for program, flag, value in FLAGS.values():
        for host in fleet.control_planes(3) + (fleet.workers(2) if program == "kubelet" else []):
            assert f"--{flag}={value}" in probes.arguments_of(host, program)
    assert any("upgrade-" in host.run("ls", "/var/backups/kubehatch", check=False) for host in fleet.control_planes(3))
    stack.expect_no_changes("--refresh")

"""The versions that an empty stack gets. `python -m tests.lab.defaults` compiles them first."""

import pytest

from tests.lab import defaults, servers, settings
from tests.live import probes

pytestmark = [
    pytest.mark.slow,
    pytest.mark.stock,
    pytest.mark.skipif(not defaults.REGISTRY.path.exists(), reason="`python -m tests.lab.defaults` has not run"),
]
LOGIN = ("lab", "lab-password")


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    with (
        servers.guarded_mirror([defaults.DOWNLOADS.path], 8443, LOGIN) as files,
        servers.registry(defaults.REGISTRY.path, 5443, LOGIN) as registry,
    ):
        access = {"caCertificate": servers.authority().certificate, "username": LOGIN[0], "password": LOGIN[1]}
        guarded = {url.removeprefix("https://"): access for url in (files, registry)}
        runtime = {"io.containerd.grpc.v1.cri": None, "io.containerd.cri.v1.runtime": {"restrict_oom_score_adj": True}}
        stack = new_stack(
            settings.for_containers(
                fleet.control_planes(3),
                fleet.workers(2),
                kubernetesVersion=None,
                versions=None,
                mirrors={
                    "files": files,
                    "registries": dict.fromkeys(settings.REGISTRIES, registry),
                    "servers": guarded,
                },
                containerd={"plugins": runtime},
                kubelet={"failCgroupV1": False},
                ignorePreflightErrors=["SystemVerification"],
            )
        )
        stack.up("--skip-preview")
        yield stack


def test_five_nodes_are_ready_with_the_default_kubelet_containerd_and_etcd(stack, fleet):
    assert len(stack.ready_nodes()) == 5
    infos = [node["status"]["nodeInfo"] for node in stack.get("nodes")["items"]]
    assert {(info["kubeletVersion"], info["containerRuntimeVersion"]) for info in infos} == {
        (f"v{defaults.VERSIONS['kubernetes']}", f"containerd://{defaults.VERSIONS['containerd']}")
    }
    assert probes.etcd_voters(fleet["controller-02"]) == ["controller-01", "controller-02", "controller-03"]
    assert defaults.ETCD in stack.kubectl("exec", "-n=kube-system", "etcd-controller-03", "--", "etcd", "--version")


def test_a_pod_reaches_a_service_on_another_node_by_name(stack):
    probes.run(stack, *probes.web(node="compute-02"), probes.pod("client", "compute-01"))
    probes.await_output(stack, "web-", "exec", "client", "--", "wget", "-qO-", "-T2", "http://web")
    assert stack.get("pod", "client")["status"]["podIP"] in stack.kubectl("logs", "deployment/web")


def test_nothing_is_left_to_change_and_containerd_logs_no_password(stack, fleet):
    stack.expect_no_changes("--refresh")
    assert LOGIN[1] not in fleet["compute-01"].run("journalctl", "--no-pager")


def test_a_worker_leaves(stack):
    stack.up("--skip-preview", absent=["compute-02"])
    assert len(stack.ready_nodes()) == 4

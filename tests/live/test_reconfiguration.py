"""Edits and drift on a live 1+1 cluster."""

import shutil
import subprocess

import pytest
from cryptography import x509

from tests.lab import mirror, settings
from tests.lab.stack import Stack
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(1)))
    stack.up(etcd={"snapshots": {"every": "2s", "keep": 2}})
    return stack


def test_scheduled_snapshots_are_taken_and_bounded_in_number(stack, fleet):
    seen = set()

    def snapshots():
        return fleet["controller-01"].run("sh", "-c", "ls /var/backups/kubehatch", check=False).split()

    until(lambda: seen.update(snapshots()) or len(seen) >= 4, "four snapshots")
    until(lambda: len(snapshots()) == 2, "the older ones to go", seconds=5)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"kubernetesVersion": "1.33.4"}, "cannot be downgraded"),
        (
            {"kubernetesVersion": "1.36.3", "versions": {"containerd": "2.3.4"}, "containerd": None},
            "skips a minor release",
        ),
        ({"network": {"podCidr": "172.20.0.0/16"}}, "network.podCidr: cannot change"),
        (
            {"kubernetesVersion": "1.35.4", "extraArgs": {"kubelet": {"pod-infra-container-image": "pause"}}},
            "extraArgs.kubelet.pod-infra-container-image: stops the kubelet from 1.35 on",
        ),
    ],
)
def test_plain_preview_refuses_an_unsafe_edit(stack, edit, reason):
    assert reason in stack.refusal(**edit)


def test_a_version_bump_previews_as_a_version_bump(stack):
    stack.configure(kubernetesVersion="1.34.9")
    output = stack.pulumi("preview", "--diff")
    stack.configure(kubernetesVersion=settings.VERSION)
    assert '"1.34.3" => "1.34.9"' in output
    assert "[secret] =>" not in output
    assert "command:remote" not in output


def test_arguments_settings_names_and_mirrors_change_on_a_live_cluster(stack, fleet):
    controller, worker = fleet["controller-01"], fleet["compute-01"]
    probes.run(stack, *probes.web())
    untouched = probes.pid_of(worker, "httpd"), probes.pid_of(controller, "etcd")
    stack.up(
        extraArgs={"apiServer": {"audit-log-maxage": "7"}, "scheduler": {"v": "1"}, "kubelet": {"v": "1"}},
        kubelet={"maxPods": 77},
        kubeProxy={"nftables": {"syncPeriod": "29s"}},
        containerd={"plugins": {"io.containerd.grpc.v1.cri": {"max_concurrent_downloads": 7}}},
        certificates={"extraNames": ["api.example.test"]},
        mirrors={"registries": {"images.example.test": mirror.REGISTRY_URL}},
        etcd={"snapshots": None},
    )
    assert "--audit-log-maxage=7" in probes.arguments_of(controller, "kube-apiserver")
    assert "--v=1" in probes.arguments_of(controller, "kube-scheduler")
    assert "--v=1" in probes.arguments_of(worker, "kubelet")
    until(lambda: {node["status"]["capacity"]["pods"] for node in stack.get("nodes")["items"]} == {"77"}, "maxPods")
    assert "29s" in worker.run(
        "cat", f"/proc/{probes.pid_of(worker, 'kube-proxy')}/root/var/lib/kube-proxy/config.conf"
    )
    assert "MaxConcurrentDownloads:7" in worker.run("journalctl", "--unit=containerd")
    names = probes.served_certificate(controller).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    assert "api.example.test" in names.value.get_values_for_type(x509.DNSName)
    mirrored = probes.pod("mirrored")
    mirrored["spec"]["containers"][0]["image"] = "images.example.test/lab/busybox:1"
    probes.run(stack, mirrored)
    assert (probes.pid_of(worker, "httpd"), probes.pid_of(controller, "etcd")) == untouched
    stack.expect_no_changes("--refresh")


def test_a_flag_that_stops_the_api_server_is_put_back_by_itself(stack):
    output = stack.up(fails=True, extraArgs={"apiServer": {"no-such-flag": "1"}}, timeouts={"join": "90s"})
    assert "kube-apiserver did not come up with the new settings, and was put back" in output
    assert "unknown flag: --no-such-flag" in output
    probes.await_output(stack, "ok", "get", "--raw=/readyz")
    stack.up(extraArgs={"apiServer": {"no-such-flag": None}}, timeouts=settings.TIMEOUTS)
    assert "no-such-flag" not in stack.kubectl("get", "configmap/kubeadm-config", "-n=kube-system", "-o=yaml")


def test_undoing_a_change_that_failed_after_one_node_puts_that_node_back(stack, fleet):
    controller, worker = fleet["controller-01"], fleet["compute-01"]
    worker.run("mount", "--bind", "-o", "ro", "/etc/kubehatch/kubelet.flags", "/etc/kubehatch/kubelet.flags")
    assert "compute-01: configure-kubelet" in stack.up(fails=True, extraArgs={"kubelet": {"v": "2"}})
    assert "--v=2" in probes.arguments_of(controller, "kubelet")
    assert stack.outputs()["kubeconfig"] == stack.kubeconfig.read_text()
    worker.run("umount", "/etc/kubehatch/kubelet.flags")
    stack.up(extraArgs={"kubelet": {"v": "1"}})
    assert "--v=1" in probes.arguments_of(controller, "kubelet")


def test_a_refresh_sees_and_mends_a_deleted_node_a_stopped_kubelet_and_a_changed_label(stack, fleet):
    stack.up(controlPlane={"labels": {"rack": "a"}}, workers={"compute": {"labels": {"tier": "app"}}})
    stack.kubectl("delete", "node", "compute-01")
    stack.kubectl("label", "--overwrite", "node", "controller-01", "rack=b")
    fleet["controller-01"].run("systemctl", "stop", "kubelet")
    stack.up("--refresh")
    assert stack.ready_nodes() == {"controller-01", "compute-01"}
    assert fleet["controller-01"].run("systemctl", "is-active", "kubelet") == "active\n"
    assert stack.get("node", "controller-01")["metadata"]["labels"]["rack"] == "a"
    assert stack.get("node", "compute-01")["metadata"]["labels"]["tier"] == "app"
    stack.expect_no_changes("--refresh")


def test_a_second_checkout_previews_no_changes_as_another_user(stack):
    copy = stack.folder.with_name("second-checkout")
    shutil.copytree(stack.folder, copy, symlinks=True)
    subprocess.run(["chown", "--recursive", "nobody", copy], check=True)
    Stack(copy, stack.settings, unprivileged=True).expect_no_changes("--stack", stack.name)


def test_protect_refuses_a_destroy_and_a_rebuild_before_any_step(stack):
    stack.up(protect=True)
    assert "cannot be rebuilt while the cluster is protected" in stack.refusal(absent=["compute-01"])
    for options in ([], ["--skip-preview"]):
        assert "protected" in stack.pulumi("destroy", "--yes", *options, fails=True)
    assert stack.ready_nodes() == {"controller-01", "compute-01"}
    stack.up(protect=None)
    stack.destroy()

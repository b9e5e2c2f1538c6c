"""One stack meets one fault after another. Each ends `up` with node, step and cause; then the next `up` finishes."""

import time

import pytest

from tests.lab import mirror, settings
from tests.lab.fleet import Fleet
from tests.lab.hosts import Host
from tests.live import probes

KUBELET = f"/dl.k8s.io/release/v{settings.VERSION}/bin/linux/amd64/kubelet"
CRI = "io.containerd.grpc.v1.cri"


@pytest.fixture(scope="module")
def host():
    with Fleet(prepared=False) as stock:
        yield stock.control_planes(1)[0]


@pytest.fixture(scope="module")
def stack(host, new_stack):
    return new_stack(settings.for_containers([host]))


def failure(stack, **changes):
    output = stack.up("--skip-preview", fails=True, **changes)
    assert "Traceback" not in output
    return output


def test_bad_settings_are_refused_at_preview_with_their_keys(stack):
    output = stack.refusal(controlplane={"count": 3}, network={"podCidr": "nonsense"})
    assert "controlplane: is not a setting; did you mean controlPlane?" in output
    assert "network.podCidr: is not an IPv4 range" in output
    assert "Traceback" not in output


def test_a_host_that_never_answers_ends_up_at_its_deadline(stack, host):
    host.kill()
    start = time.monotonic()
    output = failure(stack, timeouts={"connect": "4s"})
    assert f"controller-01: connect: no answer from {host.address} port 22" in output
    assert time.monotonic() - start < 60
    host.start()


def test_a_wrong_host_key_is_refused(stack, host):
    output = failure(stack, controlPlane={"hosts": {host.name: {"hostKey": Host("impostor", 99).host_key}}})
    assert f"controller-01: connect: {host.address} offered the host key SHA256:" in output
    stack.configure(controlPlane=settings.pool([host]), timeouts=settings.TIMEOUTS)


def test_a_missing_file_is_named(stack):
    with mirror.broken(KUBELET):
        assert f"controller-01: prepare: cannot download {mirror.URL}{KUBELET}" in failure(stack)


def test_a_file_with_the_wrong_checksum_is_named_and_never_installed(stack, host):
    with mirror.broken(KUBELET, b"#!/bin/sh\n"):
        assert f"controller-01: prepare: wrong checksum for {mirror.URL}{KUBELET}" in failure(stack)
    assert host.run("find", "/opt", "/usr/local/bin", "-name", "kubelet*") == ""


def test_a_virtual_ip_that_another_machine_has_is_not_taken(stack):
    assert "the virtual IP 10.214.0.1 is in use" in failure(stack, endpoint={"address": "10.214.0.1"})
    stack.configure(endpoint=None)


@pytest.mark.slow
def test_ready_nodes_are_no_success_while_the_pod_network_cannot_start(stack):
    output = failure(stack, containerd={"plugins": {CRI: {"cni": {"bin_dir": "/nowhere"}}}}, timeouts={"join": "40s"})
    assert "controller-01: check cluster DNS" in output
    assert "failed to find plugin" in output


def test_once_all_is_mended_the_next_up_finishes(stack):
    stack.up(containerd={"plugins": {CRI: {"cni": None}}}, timeouts=settings.TIMEOUTS)
    probes.require_dns_from_a_pod(stack, "client")


@pytest.mark.slow
def test_preparation_waits_for_the_package_managers_lock_and_a_late_kubelet_still_serves_logs(stack):
    with Fleet(prepared=False) as stock:
        [worker] = stock.workers(1)
        probes.hold_package_lock(worker, 60)
        worker.run("mkdir", "/etc/systemd/system/kubelet.service.d")
        worker.run("tee", "/etc/systemd/system/kubelet.service.d/late.conf", input="[Service]\nExecStartPre=sleep 60\n")

        output = stack.up(workers={"compute": settings.pool([worker])})

        assert "waiting for the package manager's lock" in output
        assert worker.run("systemctl", "show", "--value", "--property=Result,SubState", "updates").split() == [
            "success",
            "exited",
        ]
        [proxy] = stack.get(
            "pods", "-n=kube-system", "-l=k8s-app=kube-proxy", "--field-selector=spec.nodeName=compute-01"
        )["items"]
        assert "nftables" in stack.kubectl("logs", "-n=kube-system", proxy["metadata"]["name"])

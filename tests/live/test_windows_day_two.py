"""A Windows node through a failed download, a new setting, an upgrade, a removal while it is off, and a destroy."""

import base64

import pytest

from tests.lab import settings
from tests.lab.fleet import Fleet
from tests.lab.windows import downloads, hosts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def windows():
    with hosts.running(1) as (host,):
        yield host


@pytest.fixture(scope="module")
def stack(new_stack, windows):
    with Fleet(version=settings.EARLIER_VERSION) as fleet:
        first = settings.for_containers(fleet.control_planes(1), kubernetesVersion=settings.EARLIER_VERSION)
        yield new_stack(first | {"workers": {"win": hosts.pool([windows])}, "timeouts": {"join": "2m"}})


def running(windows, program):
    """The arguments of the newest process whose program's path ends so."""
    pid = windows.run("pgrep", "--newest", "--full", rf"^[^=]*/{program}\.exe --(config|kubeconfig)=").strip()
    return windows.run("cat", f"/proc/{pid}/cmdline").split("\0")


def test_a_bad_checksum_fails_the_up_with_node_step_and_url_and_the_next_one_succeeds(stack, windows):
    path = f"dl.k8s.io/release/v{settings.EARLIER_VERSION}/bin/windows/amd64/kubelet.exe"
    with downloads.altered(f"{path}.sha256", b"0" * 64):
        output = stack.up("--skip-preview", fails=True)
    assert "win-01: prepare: wrong checksum for http://" in output and path in output
    assert not windows.state("features")
    windows.fault("lose-address")
    stack.up("--skip-preview")
    assert stack.ready_nodes() == {"controller-01", "win-01"}


def test_a_static_address_that_the_virtual_switch_lost_was_put_back(windows):
    """https://github.com/microsoft/SDN/issues/498"""
    assert f"address {windows.address}/24 via 10.214.0.1" in windows.events()
    assert "dns vEthernet (Ethernet) 192.0.2.1" in windows.events()


def test_a_flag_a_kubelet_setting_and_a_mirror_reach_the_running_node_without_a_reboot(stack, windows):
    text = 'two  words "quoted" \\"both\\" $(id) `x` \u00e9 \\'
    boots = windows.events().count("boot")
    stack.up(
        "--skip-preview",
        extraArgs={"kubelet": {"provider-id": text}},
        kubelet={"maxPods": 77},
        mirrors={"registries": {"docker.io": "http://192.0.2.1:5000"}},
    )
    assert f"--provider-id={text}" in running(windows, "kubelet")
    assert '"maxPods":77' in stack.kubectl("get", "--raw", "/api/v1/nodes/win-01/proxy/configz")
    assert "192.0.2.1:5000" in windows.run("cat", "/etc/kubehatch/certs.d/docker.io/hosts.toml")
    assert windows.events().count("boot") == boots


def test_an_upgrade_gives_it_the_new_kubelet_and_kube_proxy(stack, windows):
    stack.up("--skip-preview", kubernetesVersion=settings.VERSION)
    node = stack.get("node", "win-01")
    assert node["status"]["nodeInfo"]["kubeletVersion"].startswith(f"v{settings.VERSION}")
    assert not node["spec"].get("unschedulable")
    assert f"kube-proxy-{settings.VERSION}/" in running(windows, "kube-proxy")[0]
    assert any(word.startswith("--provider-id=two") for word in running(windows, "kubelet"))


def test_a_host_that_was_removed_while_it_was_off_returns_with_a_new_token(stack, windows):
    revoked = windows.run("cat", "/etc/kubehatch/kube-proxy.conf")
    windows.kill()
    assert "its host does not answer" in stack.up("--skip-preview", absent=["win-01"])
    windows.start()
    stack.up("--skip-preview", absent=None)
    assert "win-01" in stack.ready_nodes()
    token = base64.b64decode(stack.get("secret", "kube-proxy-windows-win-01", "-n", "kube-system")["data"]["token"])
    assert token.decode() in windows.run("cat", "/etc/kubehatch/kube-proxy.conf") and token.decode() not in revoked


def test_a_destroy_frees_the_host(stack, windows):
    assert "was not reset" not in stack.destroy()
    assert not windows.state("service-kubelet")
    assert "cluster" not in windows.run("ls", "/etc/kubehatch").split()

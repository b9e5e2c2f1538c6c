"""One control plane and one Windows node, from its first join to its removal.

In the lab the node is a stand-in. With KUBEHATCH_WINDOWS_IMAGE, outside the lab, both are VMs on this machine's
libvirt, and the tests that reach into the stand-in are skipped.
"""

import base64
import json
import os
import re
from contextlib import closing, suppress
from pathlib import Path

import pytest

from kubehatch.operations.pki import Keys
from kubehatch.transport import Step, StepFailed
from kubehatch.transport.winrm import WinRmConnection, WinRmTarget
from tests.lab import settings
from tests.lab.stack import Stack
from tests.lab.waiting import until
from tests.lab.windows import hosts
from tests.live import probes

IMAGE = os.environ.get("KUBEHATCH_WINDOWS_IMAGE")
POOL = {"os": "windows", "labels": {"tier": "legacy"}}

if IMAGE:

    @pytest.fixture(scope="session", autouse=True)
    def _inside_the_lab():
        """Real Windows needs the publishers' own downloads, which the lab's site cannot reach."""

    @pytest.fixture(scope="module")
    def windows():
        pytest.skip("it reaches into the lab's stand-in")

    @pytest.fixture(scope="module")
    def stack(tmp_path_factory):
        pool = POOL | {"image": str(Path(IMAGE).resolve()), "disk": "64GiB"}
        stack = Stack(tmp_path_factory.mktemp("stack"), {"workers": {"win": pool}, "timeouts": {"prepare": "30m"}})
        try:
            stack.first_output = stack.up()
            yield stack
        finally:
            stack.destroy()

else:

    @pytest.fixture(scope="module")
    def windows():
        with hosts.running(1) as (host,):
            yield host

    @pytest.fixture(scope="module")
    def stack(fleet, new_stack, windows):
        stack = new_stack(settings.for_containers(fleet.control_planes(1)))
        windows.fault("restart-in-Microsoft-Hyper-V")
        stack.first_output = stack.up(workers={"win": hosts.pool([windows]) | POOL})
        return stack


def winrm(**changes):
    return {"workers": {"win": {"hosts": {"win-01": {"winrm": changes}}}}}


def log_in(stack):
    """With nothing but the stack's outputs."""
    outputs = stack.outputs()
    host = outputs["inventory"]["all"]["children"]["cluster_nodes"]["children"]["compute_nodes"]["hosts"]["win-01"]
    login = host["ansible_user"], outputs["windowsPasswords"]["win-01"], outputs["winrmCa"]
    return closing(WinRmConnection(WinRmTarget("win-01", host["ansible_host"], host["ansible_port"], *login)))


def serves(stack):
    return stack.kubectl("get", "--raw", "/api/v1/nodes/win-01/proxy/healthz", fails=None) == "ok"


def test_the_node_is_ready_tainted_and_labelled_when_up_ends(stack):
    assert stack.ready_nodes() == {"controller-01", "win-01"}
    node = stack.get("node", "win-01")
    assert node["spec"]["taints"] == [{"key": "os", "value": "windows", "effect": "NoSchedule"}]
    assert node["metadata"]["labels"]["tier"] == "legacy"
    assert serves(stack)


def test_the_join_outlived_a_restart_in_mid_install_and_a_dropped_connection(stack, windows):
    events = [event for event in windows.events() if re.match("boot|dism /Enable|hns POST networks|dropped", event)]
    assert events[:8] == [
        "boot",
        "dism /Enable-Feature Containers",
        "dism /Enable-Feature Microsoft-Hyper-V",
        "boot",
        "dism /Enable-Feature Microsoft-Hyper-V",
        "boot",
        "hns POST networks",
        "dropped",
    ]


def test_the_kubelet_bootstrapped_with_a_token_that_is_gone(stack):
    requests = [item["spec"] for item in stack.get("csr")["items"]]
    assert any(spec["username"].startswith("system:bootstrap:") for spec in requests)
    assert any(spec["username"] == "system:node:win-01" for spec in requests)
    assert probes.tokens(stack) == []


def test_the_password_is_in_no_plain_state_and_no_output(stack):
    # Its longest run of characters that JSON does not escape.
    password = max(re.findall(r"[-\w$()]+", stack.outputs()["windowsPasswords"]["win-01"], re.ASCII), key=len)
    assert password not in stack.pulumi("stack", "export") + stack.first_output


def test_no_step_leaves_a_shell_open_or_the_token_on_the_host(stack, windows):
    assert windows.state("shells") == 0
    files = ["/etc/kubehatch", "/etc/kubernetes", "/var/log/kubehatch", "/lab/events"]
    assert not windows.run("grep", "-rlE", r"token: \"?[a-z0-9]{6}\.[a-z0-9]{16}\b", *files, check=False)
    protected = {event.split()[1] for event in windows.events() if event.startswith("acl ")}
    assert protected >= {"C:/etc/kubehatch", "C:/etc/kubernetes", "C:/var/lib/kubelet/pki"}


def test_kube_proxy_reads_the_services_with_its_token(stack, windows):
    until(lambda: "Caches are synced" in windows.run("cat", "/var/log/kubehatch/kube-proxy.log"), "kube-proxy's sync")


def test_kube_proxys_token_has_its_own_role_and_no_more(stack):
    secret = stack.get("secret", "kube-proxy-windows-win-01", "--namespace=kube-system")
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}
    review["spec"] = {"token": base64.b64decode(secret["data"]["token"]).decode()}
    user = json.loads(stack.kubectl("create", "-f-", "-ojson", input=json.dumps(review)))["status"]["user"]["username"]
    assert user == "system:serviceaccount:kube-system:kube-proxy-windows"
    stack.kubectl("auth", "can-i", "watch", "endpointslices", "-A", "--as", user)
    stack.kubectl("auth", "can-i", "list", "secrets", "-A", "--as", user, fails=True)


def test_the_runtime_class_gives_a_pod_the_selector_and_the_toleration(stack):
    pod = probes.pod("iis")
    pod["spec"] |= {"runtimeClassName": "windows", "tolerations": []}
    admitted = json.loads(stack.kubectl("create", "--dry-run=server", "-f-", "-ojson", input=json.dumps(pod)))["spec"]
    assert admitted["nodeSelector"] == {"kubernetes.io/os": "windows"}
    assert {"key": "os", "value": "windows", "effect": "NoSchedule"} in admitted["tolerations"]


def test_a_second_up_and_a_refreshed_preview_change_nothing(stack):
    stack.up("--expect-no-changes", "--skip-preview")
    stack.pulumi("refresh", "--yes", "--skip-preview")
    stack.expect_no_changes()


@pytest.mark.slow
def test_ansible_logs_in_with_the_stacks_outputs_alone(stack, windows):
    outputs = stack.outputs()
    (stack.folder / "winrm-ca.pem").write_text(outputs["winrmCa"])
    (stack.folder / "inventory.json").write_text(json.dumps(outputs["inventory"]))
    (stack.folder / "outputs.json").write_text(json.dumps(outputs))
    before = len(windows.events())
    # The stand-in refuses Ansible's own command line, but only after TLS and the login have succeeded.
    with stack.start("ansible", "-i", "inventory.json", "-e", "@outputs.json", "win-01", "-m", "raw", "-a", "hostname"):
        pass
    assert any(event.startswith("command ") for event in windows.events()[before:])


@pytest.mark.slow
def test_a_wrong_password_is_tried_once_and_a_wrong_certificate_never_sees_it(stack, windows):
    output = stack.up("--skip-preview", fails=True, **winrm(password="not the one"))
    assert f"win-01: connect: {windows.address} port 5986 refused the password of Administrator" in output
    stranger = Keys.generate("ECDSA-P256").ca.certificate
    assert "is not trusted" in stack.up("--skip-preview", fails=True, **winrm(caCertificate=stranger))
    assert windows.events().count("refused a login") == 1
    stack.up("--skip-preview", **winrm(**windows.settings["winrm"]))


def test_the_node_returns_after_a_reboot(stack):
    def has_restarted():
        with suppress(StepFailed):
            return connection.run(Step("reboot", {"BOOT": boot})).strip() == "up"

    with log_in(stack) as connection:
        boot = re.search(r"boot=(\d+)", connection.run(Step("inspect")))[1]
        until(has_restarted, "Windows to restart", 900)
    until(lambda: serves(stack), "the kubelet's return", 300)


def test_the_network_and_kube_proxy_are_back_after_that_reboot(stack, windows):
    """The stale endpoint is made anew: https://github.com/flannel-io/flannel/issues/1858"""
    until(lambda: windows.run("cat", "/etc/kubehatch/network.ready") == str(windows.state("boot")), "the network")
    assert f"via {stack.outputs()['nodes'][0]['address']} " in windows.run("ip", "route")
    changes = [event for event in windows.events() if event.startswith("hns ")]
    assert changes[3:] == ["hns DELETE endpoints", "hns POST endpoints", "hns POST endpoints attach"]
    assert windows.run("systemctl", "is-active", "kube-proxy").strip() == "active"


def test_a_kubelet_that_crashes_is_restarted(stack, windows):
    crashed = windows.run("systemctl", "show", "--property=MainPID", "kubelet")
    windows.run("systemctl", "kill", "--signal=KILL", "kubelet")
    until(lambda: windows.run("systemctl", "show", "--property=MainPID", "kubelet") != crashed, "the crash")
    until(lambda: serves(stack), "the kubelet's restart")


@pytest.mark.skipif(not IMAGE, reason="only real Windows runs a Windows container")
def test_a_linux_pod_reaches_a_windows_pod_through_its_service(stack):
    stack.kubectl("apply", "--filename", Path(__file__).parents[2] / "examples/windows/mixed.yaml")
    stack.kubectl("rollout", "status", "deployment/windows-web", "--timeout=9m")
    stack.kubectl("wait", "--for=condition=Complete", "job/linux-client", "--timeout=5m")
    assert "windows-web-" in stack.kubectl("logs", "job/linux-client")


@pytest.mark.slow
def test_a_refresh_mends_a_deleted_node(stack):
    stack.kubectl("delete", "node", "win-01")
    stack.up("--refresh", "--skip-preview")
    assert "win-01" in stack.ready_nodes()


@pytest.mark.slow
def test_a_refresh_mends_a_stopped_kubelet(stack, windows):
    windows.run("systemctl", "stop", "kubelet")
    stack.up("--refresh", "--skip-preview")
    assert serves(stack)


def test_a_removed_node_is_gone_and_its_token_is_revoked(stack):
    stack.up("--skip-preview", workers={"win": None})
    assert [node["metadata"]["name"] for node in stack.get("nodes")["items"]] == ["controller-01"]
    assert "kube-proxy-windows" not in stack.kubectl("get", "secrets", "--namespace=kube-system")


def test_its_host_was_reset(stack, windows):
    left = {name: windows.state(name) for name in ("service-kubelet", "service-kube-proxy", "task-kubehatch-network")}
    assert not any(left.values()) and windows.state("hns-networks") == []
    assert set(windows.run("ls", "/etc/kubehatch").split()).isdisjoint({"cluster", "kube-proxy.conf"})

"""One control plane and one stand-in for an existing Windows host, from its first join to its removal."""

import json
import re

import pytest
import yaml

from kubehatch.operations.pki import Keys
from tests.lab import settings
from tests.lab.waiting import until
from tests.lab.windows import downloads, drive, hosts
from tests.live import probes


@pytest.fixture(scope="module")
def windows():
    downloads.publish()
    (host,) = hosts.start(1)
    yield host
    host.remove()


@pytest.fixture(scope="module")
def stack(fleet, new_stack, windows):
    stack = new_stack(settings.for_containers(fleet.control_planes(1)))
    windows.fault("restart-in-Microsoft-Hyper-V")
    stack.first_output = stack.up(workers={"win": hosts.pool([windows]) | {"labels": {"tier": "legacy"}}})
    return stack


def winrm(**changes):
    return {"workers": {"win": {"hosts": {"win-01": {"winrm": changes}}}}}


def kube_proxy_token(windows):
    return yaml.safe_load(windows.run("cat", "/etc/kubehatch/kube-proxy.conf"))["users"][0]["user"]["token"]


def test_the_node_is_ready_tainted_and_labelled_when_up_ends(stack):
    assert stack.ready_nodes() == {"controller-01", "win-01"}
    node = stack.get("node", "win-01")
    assert node["spec"]["taints"] == [{"key": "os", "value": "windows", "effect": "NoSchedule"}]
    assert node["metadata"]["labels"]["tier"] == "legacy"
    assert stack.kubectl("get", "--raw", "/api/v1/nodes/win-01/proxy/healthz") == "ok"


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


def test_the_kubelet_bootstrapped_with_a_token_that_is_gone(stack, windows):
    requests = [item["spec"] for item in stack.get("csr")["items"]]
    assert any(spec["username"].startswith("system:bootstrap:") for spec in requests)
    assert any(spec["username"] == "system:node:win-01" for spec in requests)
    assert probes.tokens(stack) == []
    files = ["/etc/kubehatch", "/etc/kubernetes", "/var/log/kubehatch", "/lab/events"]
    assert not windows.run("grep", "-rlE", r"token: \"?[a-z0-9]{6}\.[a-z0-9]{16}\b", *files, check=False)


def test_no_step_leaves_a_shell_open_or_the_password_in_plain_state(stack, windows):
    assert windows.state("shells") == 0
    assert "$(word)" not in stack.pulumi("stack", "export") + stack.first_output


def test_kube_proxy_runs_with_its_own_role_and_no_more(stack, windows):
    until(lambda: "Caches are synced" in windows.run("cat", "/var/log/kubehatch/kube-proxy.log"), "kube-proxy's sync")
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}
    answer = stack.kubectl(
        "create", "-f-", "-ojson", input=json.dumps(review | {"spec": {"token": kube_proxy_token(windows)}})
    )
    user = json.loads(answer)["status"]["user"]["username"]
    assert user == "system:serviceaccount:kube-system:kube-proxy-windows"
    stack.kubectl("auth", "can-i", "watch", "endpointslices", "-A", "--as", user)
    stack.kubectl("auth", "can-i", "list", "secrets", "-A", "--as", user, fails=True)


def test_the_runtime_class_gives_a_pod_the_selector_and_the_toleration(stack):
    pod = probes.pod("iis")
    pod["spec"] |= {"runtimeClassName": "windows", "tolerations": []}
    admitted = json.loads(stack.kubectl("create", "--dry-run=server", "-f-", "-ojson", input=json.dumps(pod)))["spec"]
    assert admitted["nodeSelector"] == {"kubernetes.io/os": "windows"}
    assert {"key": "os", "value": "windows", "effect": "NoSchedule"} in admitted["tolerations"]


def test_a_second_up_and_a_refreshed_preview_change_nothing(stack, windows):
    before = windows.events()
    stack.up("--expect-no-changes", "--skip-preview")
    assert windows.events() == before
    stack.pulumi("refresh", "--yes", "--skip-preview")
    stack.expect_no_changes()


@pytest.mark.slow
def test_ansible_logs_in_with_the_stacks_outputs_alone(stack, windows):
    outputs = stack.outputs()
    assert outputs["windowsPasswords"] == {"win-01": drive.PASSWORD}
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


def test_the_services_and_the_network_return_after_a_crash_and_a_reboot(stack, windows):
    def serves():
        return stack.kubectl("get", "--raw", "/api/v1/nodes/win-01/proxy/healthz", fails=None) == "ok"

    windows.run("systemctl", "kill", "--signal=KILL", "kubelet")
    until(serves, "the kubelet's restart")
    windows.reboot()
    until(serves, "the kubelet's return")
    until(lambda: windows.run("cat", "/etc/kubehatch/network.ready") == str(windows.state("boot")), "the network")
    assert f"via {stack.outputs()['nodes'][0]['address']} " in windows.run("ip", "route")
    assert windows.run("systemctl", "is-active", "kube-proxy").strip() == "active"


@pytest.mark.slow
def test_a_refresh_mends_a_stopped_kubelet_and_a_deleted_node(stack, windows):
    windows.run("systemctl", "stop", "kubelet")
    stack.kubectl("delete", "node", "win-01")
    stack.up("--refresh", "--skip-preview")
    assert "win-01" in stack.ready_nodes()


def test_a_removed_node_is_reset_and_its_token_is_revoked(stack, windows):
    stack.up("--skip-preview", workers={"win": None})
    assert [node["metadata"]["name"] for node in stack.get("nodes")["items"]] == ["controller-01"]
    assert "kube-proxy-windows" not in stack.kubectl("get", "secrets", "--namespace=kube-system")
    left = {name: windows.state(name) for name in ("service-kubelet", "service-kube-proxy", "task-kubehatch-network")}
    assert not any(left.values()) and windows.state("hns-networks") == []
    assert set(windows.run("ls", "/etc/kubehatch").split()).isdisjoint({"cluster", "kube-proxy.conf"})

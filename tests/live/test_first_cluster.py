"""One control plane and two workers, on stock container hosts."""

import json
import subprocess

import pytest

from tests.lab import mirror, settings
from tests.lab.hosts import SSH_KEY
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.stock


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(2)))
    # compute-02 is reached in the other ways: another port, the SSH agent, and ~/.ssh/known_hosts.
    other = fleet["compute-02"]
    other.run("tee", "/etc/ssh/sshd_config.d/port.conf", input="Port 22\nPort 2222\n")
    other.run("systemctl", "restart", "ssh")
    (stack.folder / ".ssh").mkdir()
    (stack.folder / ".ssh/known_hosts").write_text(f"[{other.address}]:2222 {other.host_key}\n")
    socket, keyed = stack.folder / "agent", {"ssh": {"key": str(SSH_KEY)}}
    stack.environment |= {"HOME": str(stack.folder), "SSH_AUTH_SOCK": str(socket)}
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            until(socket.exists, "the SSH agent")
            stack.run("ssh-add", str(SSH_KEY))
            stack.first_output = stack.up(
                ssh={"key": None},
                controlPlane={"hosts": {"controller-01": keyed}},
                workers={
                    "compute": {"hosts": {"compute-01": keyed, other.name: {"hostKey": None, "ssh": {"port": 2222}}}}
                },
            )
            yield stack
        finally:
            agent.kill()


def test_every_node_is_ready_when_up_ends(stack):
    assert stack.ready_nodes() == {"controller-01", "compute-01", "compute-02"}


def test_a_pod_reaches_a_service_on_another_node_by_name_and_keeps_its_address(stack):
    probes.run(stack, *probes.web(node="compute-02"), probes.pod("client", "compute-01"))
    probes.await_output(stack, "web-", "exec", "client", "--", "wget", "-qO-", "-T2", "http://web")
    assert stack.get("pod", "client")["status"]["podIP"] in stack.kubectl("logs", "deployment/web")


def test_a_pod_reaches_a_server_outside_the_cluster_by_name(stack):
    path = f"/dl.k8s.io/release/v{settings.VERSION}/bin/linux/amd64/kubeadm.sha256"
    url = mirror.URL.replace("192.0.2.1", "mirror.lab") + path
    assert len(stack.kubectl("exec", "client", "--", "wget", "-qO-", "-T5", url).strip()) == 64


def test_a_second_up_and_a_refreshed_preview_change_nothing(stack):
    stack.up("--expect-no-changes")
    stack.pulumi("refresh", "--yes", "--skip-preview")
    stack.expect_no_changes()


def test_no_bootstrap_token_is_left(stack):
    assert probes.tokens(stack) == []


def test_the_discovery_hash_is_kubeadms_for_an_ecdsa_ca(stack, fleet):
    command = fleet["controller-01"].run("kubeadm", "token", "create", "--print-join-command", "--ttl=1s")
    assert stack.outputs()["discoveryHash"] == command.split()[-1]


def test_secrets_are_encrypted_in_etcd(stack, fleet):
    stack.kubectl("create", "secret", "generic", "canary", "--from-literal=word=kept-from-the-disk")
    stack.kubectl("create", "configmap", "canary", "--from-literal=word=seen-on-the-disk")
    found = fleet["controller-01"].run("grep", "-rhoaE", "(kept-from|seen-on)-the-disk", "/var/lib/etcd")
    assert set(found.split()) == {"seen-on-the-disk"}


def test_no_key_or_token_is_in_the_output_the_state_or_a_nodes_logs(stack, fleet):
    resources = json.loads(stack.pulumi("stack", "export", "--show-secrets"))["deployment"]["resources"]
    tokens = [
        json.loads(item["inputs"]["token"]["plaintext"]) for item in resources if "token" in item.get("inputs", {})
    ]
    assert len(set(tokens)) == 3
    logs = [fleet[name].run("sh", "-c", "cat /etc/kubernetes/*.log; journalctl") for name in stack.ready_nodes()]
    for text in (stack.first_output, stack.pulumi("stack", "export"), *logs):
        assert "PRIVATE KEY" not in text
        assert not any(token.partition(".")[2] in text for token in tokens)


def test_no_secret_file_on_a_node_is_readable_by_other_users(stack, fleet):
    search = (
        "grep -rlsE 'PRIVATE KEY|client-key-data|secretbox' /etc/kubernetes /etc/kubehatch /var/lib/kubelet/pki || true"
    )
    assert "/etc/kubernetes/pki/ca.key" in fleet["controller-01"].run("sh", "-c", search)
    assert fleet["controller-01"].run("runuser", "-u", "nobody", "--", "sh", "-c", search) == ""


def test_another_stack_refuses_these_hosts_and_its_destroy_leaves_them_alone(stack, fleet, new_stack):
    other = new_stack(settings.for_containers(fleet.control_planes(1)))
    assert "belongs to another kubehatch cluster" in other.up("--skip-preview", fails=True)
    other.destroy()
    assert len(stack.ready_nodes()) == 3


def test_the_cluster_returns_by_itself_after_every_node_reboots(stack, fleet):
    # These ignore SIGTERM, and would hold up a shutdown.
    stack.kubectl("delete", "pod/client", "deployment/web", "--cascade=foreground")
    for name in ("controller-01", "compute-01", "compute-02"):
        fleet[name].reboot()
    probes.await_output(stack, "ok", "get", "--raw=/readyz")
    probes.require_dns_from_a_pod(stack, "after-reboot", "compute-02")


def test_destroy_frees_the_hosts_and_needs_no_live_cluster(stack, fleet):
    fleet["controller-01"].kill()
    assert "warning: controller-01" in stack.destroy()
    for host in (fleet["compute-01"], fleet["compute-02"]):
        assert host.run("find", "/etc/kubernetes", "/var/lib/kubelet", "-type", "f", "!", "-name", "*.log") == ""
        assert host.run("ctr", "-n", "k8s.io", "tasks", "ls", "--quiet") == ""
        assert "10.244." not in host.run("ip", "route")

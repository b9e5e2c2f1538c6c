"""Three control planes and two workers, with an RSA CA, another pod range, and a flag for every component."""

import base64
import json
from ipaddress import ip_address, ip_network

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab import settings
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow
VIRTUAL_IP = "10.214.0.10"
AWKWARD = "a b 'c' \"d\" $(id) $$ $(HOME)\ne"
FLAGS = {
    "apiServer": ("kube-apiserver", "audit-log-maxage", "30"),
    "controllerManager": ("kube-controller-manager", "cluster-name", AWKWARD),
    "scheduler": ("kube-scheduler", "kube-api-burst", "123"),
    "etcd": ("etcd", "quota-backend-bytes", "3000000000"),
    "kubelet": ("kubelet", "provider-id", AWKWARD),
}


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(3), fleet.workers(2)))
    own = {"compute-02": {"labels": {"disk": "fast"}, "taints": ["dedicated=db:NoSchedule"]}}
    stack.up(
        network={"podCidr": "172.20.0.0/16"},
        certificates={"algorithm": "RSA-2048", "extraNames": ["api.example.test"]},
        extraArgs={component: {flag: value} for component, (_, flag, value) in FLAGS.items()},
        kubelet={"maxPods": 99},
        patches={"kube-scheduler": {"metadata": {"annotations": {"patched": "yes"}}}},
        workers={"compute": {"labels": {"node-role.kubernetes.io/worker": "", "tier": "app"}, "hosts": own}},
    )
    return stack


def test_all_five_nodes_are_ready_with_three_etcd_voters(stack, fleet):
    assert len(stack.ready_nodes()) == 5
    assert probes.etcd_voters(fleet["controller-03"]) == ["controller-01", "controller-02", "controller-03"]
    assert probes.tokens(stack) == []


def test_the_discovery_hash_is_kubeadms_for_an_rsa_ca(stack, fleet):
    command = fleet["controller-02"].run("kubeadm", "token", "create", "--print-join-command", "--ttl=1s")
    assert stack.outputs()["discoveryHash"] == command.split()[-1]
    assert probes.served_certificate(fleet["controller-02"]).public_key().key_size == 2048


def test_each_flag_is_in_the_running_process_on_every_node_as_typed(stack, fleet):
    for program, flag, value in FLAGS.values():
        for host in fleet.control_planes(3) + (fleet.workers(2) if program == "kubelet" else []):
            assert f"--{flag}={value}" in probes.arguments_of(host, program)


def test_kubelet_settings_patches_and_certificate_names_reach_every_node(stack, fleet):
    assert {node["status"]["capacity"]["pods"] for node in stack.get("nodes")["items"]} == {"99"}
    for host in fleet.control_planes(3):
        assert "patched: " in host.run("cat", "/etc/kubernetes/manifests/kube-scheduler.yaml")
        names = probes.served_certificate(host).extensions.get_extension_for_class(x509.SubjectAlternativeName)
        assert "api.example.test" in names.value.get_values_for_type(x509.DNSName)


def test_pods_talk_across_nodes_in_the_chosen_range(stack):
    probes.run(stack, *probes.web(node="compute-01"), probes.pod("client", "compute-02"))
    address = stack.get("pods", "--selector=app=web")["items"][0]["status"]["podIP"]
    assert ip_address(address) in ip_network("172.20.101.0/24")
    assert "web-" in stack.kubectl("exec", "client", "--", "wget", "-qO-", "-T5", f"http://{address}")


def test_the_kubelet_itself_registers_the_taint_so_it_is_there_before_any_pod(stack, fleet):
    assert "--register-with-taints=dedicated=db:NoSchedule" in probes.arguments_of(fleet["compute-02"], "kubelet")
    assert stack.get("node", "compute-02")["spec"]["taints"] == [
        {"key": "dedicated", "value": "db", "effect": "NoSchedule"}
    ]


def test_labels_and_taints_follow_the_stack_file_and_other_peoples_stay(stack, fleet):
    kubelet = probes.pid_of(fleet["compute-02"], "kubelet")
    stack.kubectl("label", "node", "compute-02", "theirs=kept")
    stack.kubectl("taint", "node", "compute-02", "theirs=kept:PreferNoSchedule")
    stack.up(workers={"compute": {"labels": {"tier": None, "zone": "b"}, "hosts": {"compute-02": {"taints": []}}}})
    node = stack.get("node", "compute-02")
    ours = {
        key: value for key, value in node["metadata"]["labels"].items() if "kubernetes.io/" not in key or "role" in key
    }
    assert ours == {"node-role.kubernetes.io/worker": "", "zone": "b", "disk": "fast", "theirs": "kept"}
    assert [taint["key"] for taint in node["spec"]["taints"]] == ["theirs"]
    assert probes.pid_of(fleet["compute-02"], "kubelet") == kubelet


def test_ansible_reads_the_inventory_and_reaches_every_node(stack):
    (stack.folder / "inventory.json").write_text(stack.pulumi("stack", "output", "inventory"))
    stack.environment |= {
        "ANSIBLE_HOME": str(stack.folder / "ansible"),
        "ANSIBLE_PYTHON_INTERPRETER": "auto_silent",
        "PYTHONWARNINGS": "ignore",
    }
    stack.environment["ANSIBLE_SSH_ARGS"] = "-o ControlMaster=no"
    listed = json.loads(stack.run("ansible-inventory", "--inventory=inventory.json", "--list"))
    assert listed["cluster_nodes"]["children"] == ["compute_nodes", "controller_nodes"]
    assert listed["compute_nodes"]["hosts"] == ["compute-01", "compute-02"]
    assert listed["_meta"]["hostvars"]["controller-02"].items() >= {
        ("ansible_host", "10.214.0.12"),
        ("type", "physical"),
    }
    assert stack.run("ansible", "all", "--inventory=inventory.json", "-m", "ping").count("SUCCESS") == 5


def test_the_ssh_config_logs_in_with_the_pinned_host_key(stack):
    (stack.folder / "ssh_config").write_text(stack.outputs()["sshConfig"])
    assert stack.run("ssh", "-F", "ssh_config", "compute-02", "hostname") == "compute-02\n"


def request_certificate(stack, name, node, names):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN=system:node:{node},O=system:nodes")
    alternatives = [x509.IPAddress(ip_address(item)) if item[0].isdigit() else x509.DNSName(item) for item in names]
    builder = x509.CertificateSigningRequestBuilder().subject_name(subject)
    request = builder.add_extension(x509.SubjectAlternativeName(alternatives), False).sign(key, hashes.SHA256())
    spec = {"signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"]}
    spec["request"] = base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode()
    body = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": name}}
    as_node = [f"--as=system:node:{node}", "--as-group=system:nodes", "--as-group=system:authenticated"]
    stack.kubectl("create", "--validate=false", "--filename=-", *as_node, input=json.dumps(body | {"spec": spec}))


def test_the_timer_approves_a_renewal_but_never_a_foreign_node_or_an_extra_name(stack, fleet):
    request_certificate(stack, "foreign", "stranger", ["stranger", "10.214.0.77"])
    request_certificate(stack, "greedy", "compute-01", ["compute-01", "bank.example.test", "10.214.0.101"])
    request_certificate(stack, "renewal", "compute-01", ["compute-01", "10.214.0.101"])
    until(lambda: "certificate" in stack.get("csr", "renewal")["status"], "the timer's approval", seconds=90)
    verdicts = fleet["controller-01"].run("/usr/local/lib/kubehatch/job.sh", "approve")
    assert "foreign: not approved: stranger is not in the plan" in verdicts
    assert "greedy: not approved: it does not ask for exactly" in verdicts
    assert [stack.get("csr", name)["status"] for name in ("foreign", "greedy")] == [{}, {}]


def test_a_kubelets_own_request_for_its_next_certificate_is_approved(stack, fleet):
    worker = fleet["compute-02"]
    first = probes.served_certificate(worker, 10250)
    worker.run("rm", "/var/lib/kubelet/pki/kubelet-server-current.pem")
    worker.run("systemctl", "restart", "kubelet")
    until(lambda: ": approved" in fleet["controller-01"].run("/usr/local/lib/kubehatch/job.sh", "approve"), "approval")
    probes.await_output(stack, "ok", "get", "--raw=/api/v1/nodes/compute-02/proxy/healthz")
    assert probes.served_certificate(worker, 10250) != first


def test_kubelets_serve_certificates_of_the_clusters_ca(stack, fleet):
    ca = x509.load_pem_x509_certificate(fleet["controller-01"].run("cat", "/etc/kubernetes/pki/ca.crt").encode())
    for host in fleet.control_planes(3) + fleet.workers(2):
        certificate = probes.served_certificate(host, 10250)
        certificate.verify_directly_issued_by(ca)
        assert certificate.subject.rfc4514_string() == f"CN=system:node:{host.name},O=system:nodes"


def test_the_api_answers_within_5_s_of_the_virtual_ips_holder_dying_and_no_write_is_lost(stack, fleet):
    [holder] = [host for host in fleet.control_planes(3) if probes.holds(host, VIRTUAL_IP)]
    with probes.Writer(stack) as writer:
        writer.await_successes(10)
        holder.kill()
        writer.await_successes(20)
    print(f"longest gap: {writer.longest_gap:.1f} s")
    assert writer.longest_gap < 5
    assert writer.lost() == set()
    holder.start()


def test_each_nodes_address_is_its_own_after_the_virtual_ip_moved_and_every_kubelet_restarted(stack, fleet):
    hosts = fleet.control_planes(3) + fleet.workers(2)
    # A kubelet reports its addresses only where they differ from the Node's, so wrong ones show that it did.
    wrong = json.dumps({"status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.99"}]}})
    for host in hosts:
        stack.kubectl("patch", "node", host.name, "--subresource=status", "--type=merge", "--patch", wrong)
        host.run("systemctl", "restart", "kubelet")

    def addresses():
        return {
            node["metadata"]["name"]: node["status"]["addresses"][0]["address"] for node in stack.get("nodes")["items"]
        }

    until(lambda: "192.0.2.99" not in addresses().values(), "the kubelets to report", seconds=90)
    assert addresses() == {host.name: host.address for host in hosts}


def test_a_power_cut_of_every_node_in_mid_write_loses_no_acknowledged_write(stack, fleet):
    hosts = fleet.control_planes(3) + fleet.workers(2)
    with probes.Writer(stack) as writer:
        writer.await_successes(10)
        for host in hosts:
            host.kill()
        for host in hosts:
            host.start()
        writer.await_successes(10, seconds=180)
    assert writer.lost() == set()
    probes.require_dns_from_a_pod(stack, "after-the-cut", "compute-01")

"""Windows settings, and the documents made from them. Where a test has a link, it rules out that report."""

import json
import re
import tomllib

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives.serialization import pkcs12

from kubehatch.operations import systems, windows, windows_logins
from kubehatch.operations.pki import Keys
from kubehatch.render import access, kubeadm
from kubehatch.render import windows as documents
from kubehatch.render.documents import merge
from kubehatch.spec import SettingsError, parse, read_stack_file, resolve, windows_checks
from kubehatch.spec.versions import MINORS
from tests.lab.layout import CHECKOUT

KEYS = Keys.generate("ECDSA-P256")
VM = {"os": "windows", "image": "./win.qcow2", "nodes": {"win-01": {"address": "10.213.0.200"}}}
LOGIN = {"password": "secret word", "caCertificate": KEYS.etcd_ca.certificate}


def plan_with(pool=VM, **settings):
    return resolve(parse({"workers": {"win": pool}} | settings))


def host(name="db-1", **changes):
    return {"os": "windows", "hosts": {name: merge({"address": "10.213.0.200", "winrm": LOGIN}, changes)}}


PLAN = plan_with()
NODE = PLAN.by_name["win-01"]


@pytest.mark.parametrize(
    ("pool", "settings", "expected"),
    [
        (host("a-name-of-16-ch5"), {}, "workers.win: a-name-of-16-ch5 is longer than the 15"),
        ({"os": "windows"}, {}, "workers.win.image: a Windows pool needs its own image"),
        ({"os": "windows"}, {"image": "./linux.qcow2"}, "workers.win.image"),
        (VM | {"memory": "1GiB"}, {}, "workers.win.memory"),
        (VM | {"disk": "20GiB"}, {}, "workers.win.disk"),
        (VM, {"certificates": {"extraNames": ["10.213.0.200"]}}, "also an address of the API"),
        (VM, {"endpoint": {"loadBalancer": "10.213.0.200:8443"}}, "also an address of the API"),
        (VM, {"extraArgs": {"kubelet": {"root-dir": "%TEMP%"}}}, "extraArgs.kubelet.root-dir: Windows would replace"),
        (VM, {"windows": {"productKey": "12345"}}, "windows.productKey"),
        (host(winrm={"password": None}), {}, "workers.win.hosts.db-1.winrm.password: is needed"),
        (host(winrm={"caCertificate": None}), {}, "winrm.caCertificate: is needed"),
        (host(winrm={"caCertificate": "./ca.pem"}), {}, "winrm.caCertificate: is not PEM"),
        (host(winrm={"caCertificate": "é"}), {}, "winrm.caCertificate: is not PEM"),
        (host(hostKey=KEYS.ssh_key.public), {}, "db-1.hostKey: is for SSH"),
        (host() | {"os": "linux"}, {}, "db-1.winrm: is for the hosts of a worker pool with `os: windows`"),
    ],
)
def test_bad_settings_are_refused_by_key(pool, settings, expected):
    with pytest.raises(SettingsError, match=re.escape(expected)):
        plan_with(pool, **settings)


def test_a_name_of_15_characters_percentages_and_encrypted_values_are_accepted():
    encrypted = {"password": "(secure)v1:a", "caCertificate": "(secure)v1:b"}
    flags = {"kubelet": {"eviction-hard": "memory.available<5%,nodefs.available<10%"}}
    plan = plan_with(host("a-name-of-15-ch", winrm=encrypted), extraArgs=flags, windows={"productKey": "(secure)v1:c"})
    assert plan.by_name["a-name-of-15-ch"].os == "windows"


def test_any_other_pod_network_is_refused():
    spec = PLAN.spec.model_copy(update={"network": PLAN.spec.network.model_copy(update={"cni": "cilium"})})
    assert [problem.key for problem in windows_checks.of_plan(type(PLAN)(spec, PLAN.nodes))] == ["network.cni"]


def test_the_example_is_a_mixed_cluster_whose_windows_nodes_are_tainted():
    plan = resolve(parse(read_stack_file((CHECKOUT / "examples/windows/Pulumi.mixed.yaml").read_bytes())))
    assert [list(map(str, node.taints)) for node in plan.workers] == [[], *[["os=windows:NoSchedule"]] * 2]


@pytest.mark.parametrize("minor", MINORS)
def test_the_kubelet_never_gets_the_dropped_sandbox_flag_and_every_release_gets_a_pause_for_2025(minor):
    """https://github.com/kubernetes-sigs/sig-windows-tools/pull/397, https://github.com/kubernetes-sigs/windows-testing/pull/557"""
    plan = plan_with(kubernetesVersion=f"1.{minor}.0")
    command = documents.kubelet_command(plan, NODE)
    assert not any("pod-infra" in word for word in command)
    assert any("log-file-size" in word for word in command) == (minor >= 34)
    configuration = tomllib.loads(documents.containerd_files(plan)["C:/etc/kubehatch/containerd.toml"])
    assert configuration["plugins"]["io.containerd.cri.v1.images"]["pinned_images"]["sandbox"].endswith(":3.10.2")


def test_every_flag_is_in_the_services_command():
    """https://github.com/kubernetes-sigs/image-builder/issues/2011"""
    plan = plan_with(extraArgs={"kubelet": {"v": "4"}})
    registration = kubeadm.join_configuration(plan, NODE, "t", "h")["nodeRegistration"]
    flags = {f"--{flag['name']}={flag['value']}" for flag in registration["kubeletExtraArgs"]}
    assert "--v=4" in flags and flags <= set(documents.kubelet_command(plan, NODE))


def test_the_cri_socket_has_its_scheme_and_every_path_its_drive():
    """https://github.com/kubernetes/kubeadm/issues/2406, https://github.com/kubernetes-sigs/sig-windows-tools/issues/72"""
    assert kubeadm.join_configuration(PLAN, NODE, "t", "h")["nodeRegistration"]["criSocket"].startswith("npipe://")
    words = documents.kubelet_command(PLAN, NODE) + documents.kube_proxy_command(PLAN, NODE)
    assert not any(word.rpartition("=")[2].startswith("/") for word in words)


def test_no_crictl_is_installed():
    """https://github.com/kubernetes/kubernetes/issues/110626"""
    assert set(documents.downloads_of(PLAN)) == {
        "containerd",
        "cni-plugins",
        "kubeadm",
        "kubelet",
        "kube-proxy",
        "kube-log-runner",
    }


def test_pods_are_bridged_with_no_overlay_and_no_direct_server_return():
    """https://github.com/kubernetes/kubernetes/issues/78338, https://github.com/kubernetes/website/pull/31759"""
    network = documents.bridge_configuration(PLAN, NODE)
    (plugin,) = network["plugins"]
    assert (plugin["type"], plugin["apiVersion"]) == ("win-bridge", 2)
    assert f"--network-name={network['name']}" in (command := documents.kube_proxy_command(PLAN, NODE))
    assert "dsr" not in json.dumps([network, command]).lower()
    assert plugin["ipam"]["ranges"] == [[{"subnet": "10.244.200.0/24", "rangeStart": "10.244.200.3"}]]
    assert plugin["policies"][0]["value"]["Settings"]["Exceptions"] == [
        "10.244.0.0/16",
        "10.96.0.0/12",
        "10.213.0.0/24",
    ]


def test_with_no_pod_network_there_is_no_kube_proxy():
    plan = plan_with(network={"cni": "none"})
    assert documents.kube_proxy_command(plan, NODE) == [] and "kube-proxy" not in documents.downloads_of(plan)


def test_downloads_come_from_the_same_mirror_as_linuxs():
    plan = plan_with(mirrors={"files": "http://mirror.example"})
    urls = [url for download in documents.downloads_of(plan).values() for url in download[2:]]
    assert all(re.match(r"http://mirror\.example/(dl\.k8s\.io|github\.com)/.*windows", url) for url in urls)


@pytest.mark.parametrize(
    ("settings", "rolls"),
    [
        ({"kubernetesVersion": "1.36.1"}, True),
        ({"kubelet": {"maxPods": 50}}, True),
        ({"extraArgs": {"kubelet": {"v": "2"}}}, True),
        ({"versions": {"containerd": "2.2.1"}}, True),
        ({"mirrors": {"registries": {"docker.io": "http://mirror.example"}}}, True),
        ({"proxy": {"url": "http://proxy.example"}}, True),
        ({"containerd": {"oom_score": 1}}, False),
        ({"timeouts": {"join": "9m"}}, False),
        ({"controlPlane": {"count": 3}}, False),
    ],
)
def test_a_node_is_rolled_for_the_settings_that_reach_it_and_no_others(settings, rolls):
    assert (systems.stamp(plan_with(**settings), NODE, KEYS) != systems.stamp(PLAN, NODE, KEYS)) == rolls


def test_linux_only_kubelet_fields_are_patched_out():
    (patch,) = (text for path, text in windows.definition(PLAN, NODE, KEYS)[1].files.items() if "patches" in path)
    patched = merge({"singleProcessOOMKill": True, "cgroupDriver": "systemd", "maxPods": 9}, yaml.safe_load(patch))
    assert patched == {"maxPods": 9, "cgroupsPerQOS": False, "enforceNodeAllocatable": ["none"]}


def test_each_vm_has_its_own_password_and_a_certificate_that_serves_only_its_address():
    password = windows_logins.password(NODE, KEYS)
    others = plan_with(VM | {"count": 2}).by_name["win-02"], KEYS
    assert password not in (
        windows_logins.password(*others),
        windows_logins.password(NODE, Keys.generate("ECDSA-P256")),
    )
    _, certificate, _ = pkcs12.load_key_and_certificates(windows_logins.listener_pfx(NODE, KEYS), password.encode())
    certificate.verify_directly_issued_by(KEYS.ca.parsed)
    extension = certificate.extensions.get_extension_for_class
    assert list(extension(x509.SubjectAlternativeName).value) == [x509.IPAddress(NODE.address)]
    assert list(extension(x509.ExtendedKeyUsage).value) == [x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]


def test_the_inventory_and_the_logins_description_hold_no_password():
    node = plan_with(host(winrm={"user": "CORP\\admin", "port": 443, "serverName": "db.example"})).by_name["db-1"]
    variables = access.winrm_variables(node)
    assert (
        variables.items()
        >= {"ansible_user": "CORP\\admin", "ansible_port": 443, "ansible_winrm_host": "db.example"}.items()
    )
    assert (
        LOGIN["password"]
        not in f"{variables} {access.describe_login(node)} {windows_logins.winrm_target(PLAN, node, KEYS)}"
    )

"""What is rendered. After a deliberate change, `UPDATE_GOLDEN=1 pytest` rewrites the golden files."""

import json
import os
import tomllib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from kubehatch.render import cloud_init, containerd, downloads, kubeadm, pod_network
from kubehatch.render.documents import merge, to_yaml
from tests.unit.plans import AWKWARD, plan

GOLDEN = Path(__file__).with_name("golden")
SETTINGS = {
    "kubernetesVersion": "1.34.3",
    "controlPlane": {"count": 3},
    "workers": {"compute": {"taints": ["dedicated=app:NoSchedule"]}},
    "extraArgs": {"apiServer": {"audit-log-maxage": 30}, "kubelet": {"v": 2}},
    "versions": {"containerd": "2.3.4", "runc": "1.5.1", "cniPlugins": "1.9.1"},
}
STACKED, EXTERNAL = plan(SETTINGS), plan(SETTINGS, etcd={"count": 3})
WORKER = STACKED.workers[0]
COMPONENTS = ("apiServer", "controllerManager", "scheduler", "etcd", "kubelet")


def documents(of, name):
    return to_yaml(*kubeadm.documents_of(of, of.by_name[name]))


def download_list():
    found = downloads.for_linux(STACKED, STACKED.control_planes[0])
    return "".join(f"{download.url}\n{download.checksum_url}\n" for download in found)


RENDERED = {
    "kubeadm-init.yaml": lambda: documents(STACKED, "controller-01"),
    "kubeadm-join-control-plane.yaml": lambda: documents(STACKED, "controller-02"),
    "kubeadm-join-worker.yaml": lambda: documents(STACKED, "compute-01"),
    "kubeadm-etcd.yaml": lambda: documents(EXTERNAL, "etcd-02"),
    "kubeadm-upgrade.yaml": lambda: to_yaml(kubeadm.upgrade_configuration(STACKED)),
    "containerd-1.7.toml": lambda: containerd.configuration(plan(SETTINGS, versions={"containerd": "1.7.28"})),
    "containerd-2.toml": lambda: containerd.configuration(STACKED),
    "cloud-init-user-data.yaml": lambda: cloud_init.user_data(WORKER, "LOGIN KEY", "HOST KEY", "PRIVATE\nKEY\n"),
    "cloud-init-network.yaml": lambda: cloud_init.network_config(STACKED, WORKER),
    "cni.json": lambda: json.dumps(pod_network.bridge_configuration(WORKER), indent=2) + "\n",
    "downloads.txt": download_list,
}


@pytest.mark.parametrize("name", RENDERED)
def test_a_document_matches_its_golden_file(name):
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / name).write_text(RENDERED[name]())
    assert RENDERED[name]() == (GOLDEN / name).read_text()


def test_each_component_gets_its_own_flags_as_typed():
    given = plan(extraArgs={component: {"note": component + AWKWARD} for component in COMPONENTS})
    init, cluster, *_ = yaml.safe_load_all(documents(given, "controller-01"))
    (join,) = yaml.safe_load_all(documents(given, "compute-01"))
    found = [cluster[component]["extraArgs"] for component in COMPONENTS[:3]] + [cluster["etcd"]["local"]["extraArgs"]]
    found += [document["nodeRegistration"]["kubeletExtraArgs"] for document in (init, join)]
    notes = [flag["value"] for flags in found for flag in flags if flag["name"] == "note"]
    assert notes == [component + AWKWARD for component in (*COMPONENTS, "kubelet")]


@pytest.mark.parametrize(("typed", "written"), [("$(HOME)", "$$(HOME)"), ("a$$b$", "a$$$$b$$"), ("a$b", "a$b")])
def test_what_the_kubelet_would_expand_in_a_pods_command_is_escaped(typed, written):
    cluster = kubeadm.cluster_configuration(plan(extraArgs={"scheduler": {"a": typed}}))
    assert cluster["scheduler"]["extraArgs"] == [{"name": "a", "value": written}]


@pytest.mark.parametrize("text", ["y", "N", "no", "true", "null", "~", "", "1e3", "0o7", "1_000", ".5", "1:30"])
def test_text_that_looks_like_another_type_is_quoted(text):
    assert to_yaml([text]) in (f'- "{text}"\n', f"- '{text}'\n")


def test_a_merge_goes_key_by_key_and_null_removes():
    merged = merge({"a": {"b": 1, "c": 2}, "d": [1], "e": 1}, {"a": {"c": None, "f": 3}, "d": [2], "e": {"g": None}})
    assert merged == {"a": {"b": 1, "f": 3}, "d": [2], "e": {}}


def test_a_users_containerd_table_keeps_kubehatchs_keys():
    ours = tomllib.loads(containerd.configuration(plan()))
    table = {"plugins": {"io.containerd.cri.v1.runtime": {"note": AWKWARD}}}
    merged = tomllib.loads(containerd.configuration(plan(containerd=table)))
    assert merged["plugins"]["io.containerd.cri.v1.runtime"].pop("note") == AWKWARD
    assert merged == ours


def test_a_node_gets_only_the_patches_that_it_can_use_with_the_users_last():
    patched = plan(etcd={"count": 1}, patches={"corednsdeployment": {}, "etcd": {}, "kubeletconfiguration": {}})
    assert [sorted(Path(path).stem for path in kubeadm.patch_files(patched, node)) for node in patched.nodes] == [
        ["corednsdeployment0+strategic", "corednsdeployment1", "etcd1", "kubeletconfiguration1"],
        ["etcd1"],
        ["kubeletconfiguration1"],
    ]


def test_a_mirror_serves_every_download_and_its_checksum():
    mirrored = plan(SETTINGS, mirrors={"files": "http://mirror/files/"})
    found = [url for item in downloads.for_linux(mirrored, mirrored.control_planes[0]) for url in item[2:]]
    assert found == download_list().replace("https://", "http://mirror/files/").split()


def test_a_proxys_password_arrives_as_typed_and_the_cluster_is_reached_directly():
    proxy = {"url": "http://proxy:3128", "username": "a@b", "password": f"{AWKWARD}@/%41", "noProxy": ["*.corp"]}
    environment = downloads.proxy_environment(plan(proxy=proxy, endpoint={"loadBalancer": "api.example"}))
    url = urlsplit(environment["https_proxy"])
    assert (unquote(url.username), unquote(url.password), url.hostname) == ("a@b", proxy["password"], "proxy")
    direct = {"10.213.0.0/24", "10.244.0.0/16", "10.96.0.0/12", "api.example", ".corp", ".svc"}
    assert direct <= set(environment["no_proxy"].split(","))


def test_the_routes_lead_to_each_nodes_own_pod_subnet():
    moved = plan(SETTINGS, network={"cidr": "10.9.4.0/23", "podCidr": "172.20.0.0/16"})
    routes = pod_network.routes(moved.spec.network.cidr, moved.spec.network.pod_cidr)
    assert {(node.pod_subnet, node.address) for node in moved.nodes} <= set(routes)
    assert len(dict(routes)) == 510

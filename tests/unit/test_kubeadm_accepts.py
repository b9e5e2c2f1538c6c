"""The real kubeadm of each minor judges what is rendered for it."""

import subprocess

import pytest

from kubehatch.operations import linux
from kubehatch.operations.control_plane import KUBEADM_CONFIGURATION, STATE, static_pods
from kubehatch.render import containerd, kubeadm
from kubehatch.render.documents import to_yaml
from kubehatch.spec import Role
from kubehatch.spec.versions import MINORS
from tests.lab import tools
from tests.unit.plans import AWKWARD, OWN_ETCD, keys, plan

COMPONENTS = ("apiServer", "controllerManager", "scheduler", "etcd", "kubelet")
CLUSTERS = {
    "stacked": {"controlPlane": {"count": 3}},
    "external etcd": {
        "etcd": {"count": 3},
        "emulation": True,
        "versions": {"etcd": "3.5.21"},
        "network": {"cidr": "10.213.0.0/26", "podCidr": "172.20.0.0/19", "serviceCidr": "10.96.0.0/27"},
    },
    "existing etcd": {
        "etcd": {"existing": OWN_ETCD},
        "endpoint": {"loadBalancer": "api.example:443"},
        "network": {"cidr": "10.213.0.0/20", "podCidr": "11.0.0.0/8"},
    },
    "customised": {
        "controlPlane": {"count": 3},
        "workers": {"compute": {"taints": ["a.b/c=1e3:NoExecute", "y:NoSchedule"]}},
        "certificates": {"algorithm": "RSA-3072", "validity": "5m", "extraNames": ["*.a.example", "fd00::1", "n"]},
        "extraArgs": {component: {"a": AWKWARD, "b": "1e3", "c": "y", "d": "", "e": 7} for component in COMPONENTS},
        "kubelet": {"maxPods": 50, "evictionHard": {"nodefs.available": "5%"}},
        "kubeProxy": {"mode": "iptables", "conntrack": {"maxPerCore": 0}},
        "patches": {"kube-apiserver+json": [{"op": "add", "path": "/metadata/labels/a", "value": "b"}]},
        "ignorePreflightErrors": ["Swap"],
    },
}
VERSIONS = pytest.mark.parametrize("version", tools.KUBEADM_VERSIONS)


@pytest.fixture
def run_kubeadm(version, tmp_path):
    tools.install()

    def run(text, *command):
        (file := tmp_path / "kubeadm.yaml").write_text(text)
        return subprocess.run([tools.kubeadm(version), *command, "--config", file], capture_output=True, text=True)

    return run


@VERSIONS
@pytest.mark.parametrize("cluster", CLUSTERS)
def test_every_document_is_valid(run_kubeadm, version, cluster):
    planned = plan(CLUSTERS[cluster], kubernetesVersion=version)
    nodes = [*planned.control_planes[:2], *planned.etcd_nodes[:1], *planned.workers]
    texts = [to_yaml(*kubeadm.documents_of(planned, node)) for node in nodes]
    last = {node.role: node for node in nodes if node.role is not Role.WORKER}.values()
    texts += [static_pods(planned, node, keys()).files[KUBEADM_CONFIGURATION] for node in last]
    for text in texts:
        done = run_kubeadm(text, "config", "validate")
        assert (done.returncode, done.stdout.split()[-1:]) == (0, ["ok"]), done.stderr + text


@VERSIONS
def test_the_upgrade_configuration_is_valid(run_kubeadm, version, tmp_path):
    # `config validate` says ok to any UpgradeConfiguration. `upgrade plan` reads it before it looks for a cluster.
    def complaints(document):
        return run_kubeadm(to_yaml(document), "upgrade", "plan", "--kubeconfig", tmp_path / "none").stderr

    document = kubeadm.upgrade_configuration(plan(CLUSTERS["customised"], kubernetesVersion=version))
    assert "failed to load admin kubeconfig" in complaints(document).splitlines()[0]
    assert "unknown field" in complaints(document | {"aply": {}}).splitlines()[0]


@VERSIONS
def test_a_misspelt_field_would_be_noticed(run_kubeadm, version):
    document = kubeadm.cluster_configuration(plan(kubernetesVersion=version))
    done = run_kubeadm(to_yaml(document | {"apiserver": {}}), "config", "validate")
    assert done.returncode
    assert "unknown field" in done.stderr


@VERSIONS
def test_the_version_table_names_the_images_that_kubeadm_does(run_kubeadm, version):
    planned = plan(kubernetesVersion=version)
    text = linux.preparation(planned, planned.control_planes[0], keys()).files[f"{STATE}/images.yaml"]
    images = run_kubeadm(text, "config", "images", "list").stdout
    assert containerd.pause_image(planned) in images.split()
    assert f"/etcd:3.{MINORS[planned.spec.kubernetes_version.minor].etcd}." in images

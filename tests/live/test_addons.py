"""The user's own charts and manifests: installed, changed and removed on a live cluster."""

import hashlib
import shutil
import tarfile
from contextlib import ExitStack

import pytest

from kubehatch.render.documents import to_yaml
from tests.lab import kubernetes_plugin, mirror, settings
from tests.live import probes

pytestmark = pytest.mark.slow

PASSWORD = "correct-horse-battery"
NOTE = (
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata: {text: {{ quote .Values.text }}}\n"
)
OWN_KIND = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "gadgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"plural": "gadgets", "kind": "Gadget"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


def write_chart(folder, *objects):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(to_yaml({"apiVersion": "v2", "name": folder.name, "version": "1.0.0"}))
    (folder / "values.yaml").write_text("text: the default\n")
    (folder / "templates" / "note.yaml").write_text(NOTE)
    (folder / "templates" / "others.yaml").write_text(to_yaml(*objects))


def write_manifest(stack, size, secret=True):
    def of(version, kind, name, **fields):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, **fields}

    objects = [
        of("example.com/v1", "Gadget", "first", size=size),
        *[of("v1", "Secret", "login", stringData={"password": PASSWORD})] * secret,
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}},
    ]
    (stack.folder / "shop.yaml").write_text(to_yaml(*objects))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A chart repository on the mirror. Its chart brings the CRD that the manifest needs."""
    write_chart(chart := tmp_path_factory.mktemp("repository") / "gadgets", OWN_KIND)
    with tarfile.open(archive := chart.with_suffix(".tgz"), "w:gz") as tar:
        tar.add(chart, chart.name)
    entry = {"version": "1.0.0", "urls": ["gadgets.tgz"], "digest": hashlib.sha256(archive.read_bytes()).hexdigest()}
    files = {"gadgets.tgz": archive.read_bytes(), "index.yaml": to_yaml({"entries": {"gadgets": [entry]}}).encode()}
    with ExitStack() as served:
        for name, content in files.items():
            served.enter_context(mirror.broken(f"/charts.example.com/{name}", content))
        yield "https://charts.example.com"


@pytest.fixture(scope="module")
def host(fleet):
    return fleet.control_planes(1)[0]


@pytest.fixture(scope="module")
def stack(host, new_stack, repository):
    charts = {
        "web": {"source": "./web", "namespace": "front", "values": {"text": 'a "$(b)" c'}, "after": ["gadgets"]},
        "gadgets": {"repository": repository, "source": "gadgets", "version": "1.0.0"},
    }
    stack = new_stack(settings.for_containers([host], addons={"charts": charts, "manifests": {"shop": "./shop.yaml"}}))
    kubernetes_plugin.offer(stack.environment)
    write_chart(stack.folder / "web", *probes.web())
    write_manifest(stack, size=1)
    return stack


def note(stack):
    return stack.get("configmap", "--namespace=front", "web")["data"]


def test_a_first_preview_lists_them_before_there_is_a_cluster(stack):
    output = stack.pulumi("preview", "--diff")
    assert all(name in output for name in ("chart-web", "chart-gadgets", "Gadget.example.com/shop/first"))
    assert PASSWORD not in output


def test_they_are_installed_and_ready_when_up_ends(stack):
    print(stack.up("--skip-preview"))
    assert stack.get("deployment", "--namespace=front", "web")["status"]["readyReplicas"] == 1
    assert note(stack) == {"text": 'a "$(b)" c'}
    assert stack.get("gadget", "--namespace=shop", "first")["size"] == 1
    assert PASSWORD not in stack.pulumi("stack", "export")


def test_another_user_with_no_downloads_sees_no_change(stack):
    shutil.rmtree(stack.folder / ".kubehatch")
    stack.environment["XDG_CACHE_HOME"] += "-of-another"
    stack.expect_no_changes("--refresh")


def test_changed_values_and_manifests_reach_the_cluster(stack):
    write_manifest(stack, size=2, secret=False)
    print(stack.up(addons={"charts": {"web": {"values": None}}}))
    assert note(stack) == {"text": "the default"}
    assert stack.get("gadget", "--namespace=shop", "first")["size"] == 2
    assert not stack.get("secrets", "--namespace=shop")["items"]


def test_an_edit_inside_a_chart_reaches_the_cluster(stack):
    (stack.folder / "web" / "templates" / "note.yaml").write_text(NOTE.replace("text:", "renamed:"))
    stack.up("--skip-preview")
    assert note(stack) == {"renamed": "the default"}


def test_a_renewed_kubeconfig_replaces_nothing(stack):
    def installed():
        return stack.get("gadget", "--namespace=shop", "first"), stack.get("secrets", "--namespace=front")["items"]

    before = installed()
    output = stack.up(certificates={"validity": "300d"})
    assert "AdminCertificate cluster-admin updated" in output
    assert "to replace" not in output
    assert installed() == before


def test_what_leaves_the_settings_leaves_the_cluster(stack):
    stack.up("--skip-preview", addons={"charts": {"web": None}, "manifests": None})
    assert "NotFound" in stack.kubectl("get", "deployment", "--namespace=front", "web", fails=True)
    assert "NotFound" in stack.kubectl("get", "namespace", "shop", fails=True)
    assert stack.get("configmap", "gadgets")


def test_a_refresh_and_a_destroy_need_no_live_cluster(stack, host):
    host.kill()
    stack.pulumi("refresh", "--yes", "--skip-preview")
    assert "chart-gadgets" in stack.pulumi("stack", "export")
    print(stack.destroy())
    assert "chart-gadgets" not in stack.pulumi("stack", "export")

"""kubehatch's values and lists of images, against the real charts."""

import copy
import hashlib
from functools import cache, reduce

import pytest
import yaml

from kubehatch.render import charts, local_storage
from kubehatch.render.manifests import objects_in
from tests.lab import charts as real
from tests.unit.plans import plan

pytestmark = real.needed

PLANS = {
    "flannel": {"network": {"cni": "flannel", "podCidr": "172.20.0.0/16"}},
    "calico-crds": {"network": {"cni": "calico"}},
    "calico": {"network": {"cni": "calico"}},
    "cilium": {"network": {"cni": "cilium"}},
    "metrics-server": {"addons": {"metricsServer": True}},
    "metallb": {"addons": {"metallb": "10.213.0.240/29"}, "workers": {}},
}
EACH = pytest.mark.parametrize("name", PLANS)


def chart_of(name):
    return charts.of_plan(plan(PLANS[name]))[name]


def steady(name, chart):
    """Secrets are left out, since charts make up their keys."""
    return [found for found in real.render(name, chart) if found["kind"] != "Secret"]


@cache
def rendered(name):
    return steady(name, chart_of(name))


def leaves(values, path=()):
    for key, value in values.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [(*path, key)]


def images_in(objects):
    pods = [found["spec"]["template"]["spec"] for found in objects if found["kind"] in ("Deployment", "DaemonSet")]
    return {container["image"] for pod in pods for container in pod["containers"] + pod.get("initContainers", [])}


@EACH
def test_the_source_is_of_the_pinned_version(name):
    version, chart = yaml.safe_load((real.FOLDER / name / "Chart.yaml").read_text())["version"], chart_of(name)
    assert version == chart.version or chart.source.endswith(f"-{version}.tgz")


@EACH
def test_every_value_changes_what_the_chart_renders(name):
    chart = chart_of(name)
    assert steady(name, chart) == rendered(name)
    for *parents, last in leaves(chart.values):
        del reduce(dict.get, parents, values := copy.deepcopy(chart.values))[last]
        assert steady(name, chart.model_copy(update={"values": values})) != rendered(name), (*parents, last)


@pytest.mark.parametrize("name", [name for name in PLANS if name != "calico-crds"])
def test_the_listed_images_are_the_charts(name):
    # Calico's operator starts the rest of Calico.
    listed = {image for image in charts.images(plan(PLANS[name])) if not image.startswith("quay.io/calico/")}
    assert images_in(rendered(name)) == listed


def test_the_local_storage_manifest_has_the_pinned_digest_and_the_listed_images():
    content = (real.FOLDER / "local-path-storage.yaml").read_bytes()
    assert local_storage.MANIFEST.checksum == f"sha256:{hashlib.sha256(content).hexdigest()}"
    objects = local_storage.adapt(objects_in(content))
    (helper,) = (yaml.safe_load(found["data"]["helperPod.yaml"]) for found in objects if found["kind"] == "ConfigMap")
    assert images_in(objects) | {helper["spec"]["containers"][0]["image"]} == set(local_storage.IMAGES)

"""A real API server judges what each of kubehatch's charts renders. A pod network that cannot start fails the run."""

import pytest

from kubehatch.render import charts
from kubehatch.render.documents import to_yaml
from kubehatch.spec import parse, resolve
from tests.lab import charts as real
from tests.lab import kubernetes_plugin, settings

pytestmark = [pytest.mark.slow, real.needed]


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    sources = {name: str(real.FOLDER / name) for name in ("calico-crds", "calico")}
    changes = {"network": {"cni": "calico"}, "addons": {"charts": sources}, "timeouts": {"join": "45s"}}
    stack = new_stack(settings.for_containers(fleet.control_planes(1), **changes))
    kubernetes_plugin.offer(stack.environment)
    return stack


def test_calico_is_installed_and_without_its_images_up_fails_and_names_the_pod(stack, fleet):
    print(output := stack.up("--skip-preview", fails=True))
    stack.kubeconfig.write_text(fleet["controller-01"].run("cat", "/etc/kubernetes/admin.conf"))
    assert "calico has not made controller-01 Ready" in output
    assert "pod tigera-operator-" in output
    assert stack.get("installation", "default")["spec"]["calicoNetwork"]["ipPools"][0]["cidr"] == "10.244.0.0/16"


def apply(stack, objects, *options, fails=False):
    strictly = ["--server-side", "--force-conflicts", "--validate=strict"]
    return stack.kubectl("apply", "--filename=-", *strictly, *options, input=to_yaml(*objects), fails=fails)


@pytest.mark.parametrize("name", ["flannel", "calico", "cilium", "metrics-server", "metallb"])
def test_the_api_server_accepts_every_field(stack, name):
    network = {"cni": name} if name in ("flannel", "calico", "cilium") else {}
    plan = resolve(parse({"network": network, "addons": {"metricsServer": True, "metallb": "10.213.0.240/29"}}))
    objects = real.render(name, chart := charts.of_plan(plan)[name])
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": chart.namespace}}
    # A dry run makes no namespace or CRD for the other objects to be in.
    apply(
        stack, [namespace, *(found for found in objects if found["kind"] in ("Namespace", "CustomResourceDefinition"))]
    )
    objects += charts.metallb_pool(plan) * (name == "metallb")
    assert len(apply(stack, objects, "--dry-run=server").splitlines()) == len(objects)
    objects[-1]["misspelt"] = 1
    assert "misspelt" in apply(stack, objects[-1:], "--dry-run=server", fails=True)

"""flannel and the add-ons at work. KUBEHATCH_CHARTS must also hold their images, as a registry's storage."""

import io
import tarfile
from contextlib import ExitStack
from functools import reduce
from hashlib import sha256
from urllib.parse import urlsplit

import pytest

from kubehatch.render import charts, local_storage
from kubehatch.render.documents import merge, to_yaml
from tests.lab import charts as real
from tests.lab import kubernetes_plugin, mirror, servers, settings
from tests.lab.layout import HOST_NETWORK
from tests.live import policies, probes

STORAGE = real.FOLDER / "registry"
# An archive that is packed here cannot have the publisher's digest, so two charts are given as folders.
BY_IMAGE = {
    "flannel-io/flannel": {},
    "rancher/local-path-provisioner": {"localStorage": True},
    "metallb/speaker": {"metallb": f"{HOST_NETWORK}.240/29", "charts": {"metallb": str(real.FOLDER / "metallb")}},
    "metrics-server": {"metricsServer": True, "charts": {"metrics-server": str(real.FOLDER / "metrics-server")}},
}
AT_HAND = [image for image in BY_IMAGE if (STORAGE / "docker/registry/v2/repositories" / image).exists()]


def needs(image):
    return pytest.mark.skipif(image not in AT_HAND, reason=f"needs the image {image}")


pytestmark = [pytest.mark.slow, real.needed, needs("flannel-io/flannel")]


@pytest.fixture(scope="module")
def hosts(fleet):
    return fleet.control_planes(1) + fleet.workers(1)


@pytest.fixture(scope="module")
def stack(hosts, new_stack):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.add(real.FOLDER / "flannel", "flannel")
    entry = {"version": charts.FLANNEL, "urls": ["flannel.tgz"], "digest": sha256(archive.getvalue()).hexdigest()}
    files = {
        "flannel-io.github.io/flannel/index.yaml": to_yaml({"entries": {"flannel": [entry]}}).encode(),
        "flannel-io.github.io/flannel/flannel.tgz": archive.getvalue(),
        "".join(urlsplit(local_storage.MANIFEST.source)[1:3]): (real.FOLDER / "local-path-storage.yaml").read_bytes(),
    }
    with ExitStack() as serving:
        for path, content in files.items():
            serving.enter_context(mirror.broken(path, content))
        registry = serving.enter_context(servers.registry(STORAGE, 5003))
        changes = {
            "network": {"cni": "flannel", "podCidr": "172.20.0.0/16"},
            "mirrors": {"registries": dict.fromkeys((*settings.REGISTRIES, "ghcr.io", "quay.io"), registry)},
            "addons": reduce(merge, map(BY_IMAGE.get, AT_HAND)),
        }
        stack = new_stack(settings.for_containers(hosts[:1], hosts[1:], **changes))
        kubernetes_plugin.offer(stack.environment)
        print(stack.up("--skip-preview"))
        yield stack


def test_flannel_carries_the_plans_range_and_policies_are_enforced_on_it(stack, hosts):
    assert stack.ready_nodes() == {host.name for host in hosts}
    assert "172.20.101.0/24 via 172.20.101.0 dev flannel.1" in hosts[0].run("ip", "route")
    probes.require_dns_from_a_pod(stack, "asker", "compute-01")
    policies.require_enforcement(stack)


@needs("rancher/local-path-provisioner")
def test_a_claim_with_no_class_gets_a_local_volume(stack):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": size}
    pod = probes.pod("writer")
    pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    probes.run(stack, claim, pod)
    stack.kubectl("exec", "writer", "--", "touch", "/data/kept")
    assert stack.get("pvc", "data")["spec"]["storageClassName"] == "local-path"


@needs("metallb/speaker")
def test_a_load_balancer_answers_at_an_address_of_the_range(stack):
    deployment, service = probes.web()
    service["spec"]["type"] = "LoadBalancer"
    probes.run(stack, deployment, service)
    probes.await_output(stack, f"{HOST_NETWORK}.240", "get", "service", "web", seconds=30)
    with probes.Reader(f"http://{HOST_NETWORK}.240") as reader:
        reader.await_successes(1, seconds=30)


@needs("metrics-server")
def test_metrics_come_from_every_node(stack, hosts):
    for host in hosts:
        probes.await_output(stack, "MEMORY", "top", "node", host.name, seconds=45)


def test_nothing_changes_afterwards_and_a_destroy_leaves_no_flannel(stack, hosts):
    stack.expect_no_changes("--refresh")
    stack.destroy()
    assert "flannel" not in hosts[1].run("ip", "link") + hosts[1].run("ls", "/etc/cni/net.d")

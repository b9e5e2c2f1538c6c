"""Where the add-ons stand in the resource graph."""

import subprocess
import sys
from itertools import pairwise

import pytest

from tests.lab.layout import CHECKOUT
from tests.program.engine import in_the_clear, run_program

HOST = {"controlPlane": {"hosts": {"a": {"address": "10.213.0.11", "hostKey": "ssh-ed25519 AAAAC3"}}}, "workers": {}}
SHOP = """
{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, stringData: {password: hunter2}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "Chart.yaml").touch()
    (tmp_path / "shop.yaml").write_text(SHOP)
    charts = dict.fromkeys(("flannel", "metallb"), str(tmp_path))
    charts["web"] = {"source": str(tmp_path), "values": {"password": "hunter2"}}
    addons = {"metallb": "10.213.0.240/29", "charts": charts, "manifests": {"shop": str(tmp_path / "shop.yaml")}}
    return run_program(HOST | {"network": {"cni": "flannel"}, "addons": addons}, secret_keys=["addons"])


def test_the_pod_network_comes_before_the_check_of_the_whole_and_the_rest_after_it(run):
    assert "a-join" in run.waits_for("kubernetes")
    assert "::c-kubernetes::" in run["chart-flannel"].request.provider
    order = ["chart-flannel", "roster", "chart-metallb", "IPAddressPool.metallb.io/metallb-system/kubehatch"]
    order += ["Namespace/shop", "Secret/shop/s", "chart-web", "Pod/shop/p"]
    assert [(first, then) for first, then in pairwise(order) if first not in run.waits_for(then)] == []


def test_a_destroy_uninstalls_nothing_and_no_secret_is_in_the_clear(run):
    installed = [found for found in run.by_urn.values() if found.request.type.startswith("kubernetes:")]
    assert run.names(found.request.deletedWith for found in installed) == {"init"}
    assert "hunter2" not in str([in_the_clear(found.inputs) for found in run.by_urn.values()])


def test_a_cluster_with_no_add_on_does_not_load_the_kubernetes_provider():
    code = f"from tests.program.engine import *; import sys; run_program({HOST}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True).split()
    assert "kubehatch.addons" in loaded
    assert "pulumi_kubernetes" not in loaded

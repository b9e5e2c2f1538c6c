"""The example of an application beside its cluster, under Pulumi's mocks."""

import json
import runpy
from unittest import mock

import pulumi

from kubehatch.transport.ssh import SshConnection
from tests.lab.layout import CHECKOUT
from tests.program.engine import Run, _Monitor, revealed


def test_the_application_waits_for_the_cluster_and_uses_its_kubeconfig(monkeypatch):
    settings = {"controlPlane": {"hosts": {"a": {"address": "10.213.0.11", "hostKey": "ssh-ed25519 AAAAC3"}}}}
    config = {"kubehatch:workers": "{}"} | {f"kubehatch:{key}": json.dumps(value) for key, value in settings.items()}
    monkeypatch.setenv("PULUMI_CONFIG", json.dumps(config))
    run = Run()

    @pulumi.runtime.test
    def program():
        pulumi.runtime.set_mocks(None, "kubehatch", "test", False, monitor=_Monitor(run, False))
        runpy.run_path(str(CHECKOUT / "examples" / "app" / "__main__.py"))

    with mock.patch.object(SshConnection, "open"), mock.patch.object(SshConnection, "run", return_value=""):
        program()
    by_type = {resource.request.type: resource for resource in run.by_urn.values()}
    provider = by_type["pulumi:providers:kubernetes"]
    assert "https://10.213.0.10:6443" in revealed(provider.inputs)["kubeconfig"]
    assert any(urn.endswith("cluster-roster") for urn in provider.request.dependencies)
    for kind in ("apps/v1:Deployment", "core/v1:Service"):
        assert "pulumi:providers:kubernetes::cluster::" in by_type[f"kubernetes:{kind}"].request.provider

"""The Automation API, against the real engine."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubehatch import ClusterSpec
from kubehatch.automation import (
    ChangeRefused,
    ChecksFailed,
    ClusterStack,
    Declined,
    RunFailed,
    StackNotFound,
    StepEnded,
    StepStarted,
)
from kubehatch.automation.engine import Engine
from kubehatch.automation.project import read_settings
from kubehatch.automation.restoration import remake_machines
from kubehatch.automation.run import running
from kubehatch.render.documents import merge
from tests.lab import mirror, settings
from tests.lab.layout import HOST_NETWORK
from tests.live.commands import kill, kubehatch, reach
from tests.unit.plans import AWKWARD


@pytest.fixture
def env(tmp_path):
    return {
        "PULUMI_CONFIG_PASSPHRASE": "lab",
        "PULUMI_HOME": str(tmp_path / "home"),
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
    }


def virsh(*arguments):
    return subprocess.run(
        ["virsh", "-qc", "qemu:///system", *arguments], capture_output=True, text=True, check=True
    ).stdout.split()


def test_each_way_to_fail_has_its_type_and_a_password_arrives_as_typed(fleet, env, tmp_path):
    declared = settings.for_containers(fleet.control_planes(1), kubernetesVersion=settings.EARLIER_VERSION)
    proxy = {"url": "http://proxy.invalid", "username": "u", "password": AWKWARD}
    stack = ClusterStack.create("dev", declared | {"proxy": proxy}, tmp_path, env=env)
    assert stack.preview().new.spec.proxy.password.get_secret_value() == AWKWARD
    assert "second line" not in (tmp_path / "Pulumi.dev.yaml").read_text()
    stack.configure(declared)
    with pytest.raises(StackNotFound):
        ClusterStack.open("other", tmp_path, env=env).up()
    with pytest.raises(Declined):
        stack.up(confirm=lambda preview: not preview.changes)
    with mirror.broken(path := f"/dl.k8s.io/release/v{settings.EARLIER_VERSION}/bin/linux/amd64/kubelet"):
        with pytest.raises(ChecksFailed, match=path):
            stack.up()
        with pytest.raises(RunFailed) as failed:
            stack.up(checks=False)
    [(node, step, cause)] = failed.value.failures
    assert (node, step, path in cause) == ("controller-01", "prepare", True)
    stack.configure(declared | {"certificates": {"algorithm": "RSA-2048"}})
    with pytest.raises(ChangeRefused) as refused:
        stack.up()
    assert [problem.key for problem in refused.value.problems] == ["certificates.algorithm"]
    fleet["controller-01"].wipe()


@pytest.mark.slow
def test_two_stacks_are_built_refreshed_and_destroyed_at_once(fleet, env, tmp_path):
    def life(place, host):
        events = []
        declared = merge(settings.for_containers([host]), {"endpoint": {"address": f"{HOST_NETWORK}.{8 + place}"}})
        stack = ClusterStack.create(f"s{place}", ClusterSpec(**declared), tmp_path, env=env)
        assert [(change.node, change.action) for change in stack.preview().changes] == [(host.name, "join")]
        result = stack.up(on_event=events.append)
        assert [(node.name, node.address) for node in result.nodes] == [(host.name, host.address)]
        assert StepStarted(host.name, "prepare") in events
        assert [event for event in events if isinstance(event, StepEnded)] == list(result.steps)
        assert "client-key-data" not in repr(result)
        assert not stack.preview().has_changes
        host.run("systemctl", "stop", "kubelet")
        assert stack.refresh().drift == {host.name: "its kubelet is stopped"}
        stack.up()
        assert stack.status().healthy
        stack.destroy()
        assert not result.kubeconfig_file.exists()
        return result.outputs["discoveryHash"]

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(life, (0, 1), fleet.control_planes(2)))) == 2


@pytest.mark.slow
@pytest.mark.vms
def test_a_vm_that_no_state_records_is_made_again_and_so_is_a_lost_hypervisors(new_stack):
    stack = new_stack(settings.for_vms(workers=None) | {"workers": {}})
    stack.configure(controlPlane={"memory": "900GiB"})
    assert "hypervisor local: memory: the new VMs need 900GiB" in kubehatch(stack, "up", "--yes", status=1)
    stack.configure(controlPlane={"memory": "2GiB"})
    try:
        kill(*reach(stack, "controller-01: connect", "up", "--yes"))
        assert "FAIL" not in kubehatch(stack, "doctor")
        # As if the kill had come a moment earlier, between the VM's start and the engine's note of it.
        [file] = stack.folder.glob(".pulumi/stacks/*/dev.json")
        state = json.loads(file.read_text())
        latest = state["checkpoint"]["latest"]
        [domain] = [resource for resource in latest["resources"] if resource["type"].endswith(":Domain")]
        latest["resources"].remove(domain)
        latest["pending_operations"] = [{"resource": domain, "type": "creating"}]
        file.write_text(json.dumps(state))
        kill(*reach(stack, "controller-01: connect", "up", "--yes", "--refresh"))

        [name] = virsh("list", "--all", "--name")
        site = name.removesuffix("-controller-01")
        for volume in virsh("vol-list", site)[::2]:
            virsh("vol-delete", "--pool", site, volume)
        for kind, which in (("", name), ("net-", site), ("pool-", site)):
            virsh(f"{kind}destroy", which)
            virsh(f"{kind}undefine", which)
        for image in stack.folder.glob("cache/kubehatch/*.qcow2"):
            image.unlink()
        engine = Engine(stack.folder, stack.name, stack.environment)
        with running(engine, "restore", print) as run:
            remake_machines(run, read_settings(engine).plan)
        assert kubehatch(stack, "ssh", "controller-01", "--", "hostname") == "controller-01\n"
    finally:
        kubehatch(stack, "destroy", "--yes")
    assert not virsh("list", "--all", "--name")

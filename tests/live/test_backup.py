"""A backup brings a cluster back after the loss of every control plane, and of the workstation too."""

import json

import pytest

from tests.lab import settings
from tests.live import probes

PASSPHRASE = {"KUBEHATCH_BACKUP_PASSPHRASE": "correct horse"}


def built_and_saved(new_stack, declared):
    stack = new_stack(declared)
    stack.environment |= PASSPHRASE
    stack.up()
    stack.kubectl("create", "secret", "generic", "kept", "--from-literal=word=before")
    stack.run("kubehatch", "backup", "saved.age")
    stack.kubectl("create", "configmap", "too-late")
    return stack, str(stack.folder / "saved.age")


def workstation(new_stack):
    """The project and nothing else: no stack, no settings, and another passphrase."""
    other = new_stack({})
    other.pulumi("stack", "rm", "--yes")
    other.environment |= PASSPHRASE | {"PULUMI_CONFIG_PASSPHRASE": "another"}
    return other


def require_restored(stack, names):
    stack.save_kubeconfig()
    assert stack.get("secret", "kept")["data"] == {"word": "YmVmb3Jl"}
    assert "NotFound" in stack.kubectl("get", "configmap", "too-late", fails=True)
    assert stack.ready_nodes() == set(names)
    assert json.loads(stack.run("kubehatch", "status", "--json"))["healthy"]
    stack.expect_no_changes()


@pytest.mark.slow
def test_a_new_workstation_restores_onto_a_reinstalled_control_plane(fleet, new_stack):
    [control_plane], workers = fleet.control_planes(1), fleet.workers(1)
    stack, file = built_and_saved(new_stack, settings.for_containers([control_plane], workers))
    uid = probes.cluster_uid(stack)

    other = workstation(new_stack)
    other.run("kubehatch", "restore", file, "--state-only")
    other.expect_no_changes()

    control_plane.wipe()
    key = "/etc/ssh/ssh_host_ed25519_key"
    control_plane.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, input="y\n")
    control_plane.run("systemctl", "restart", "ssh")
    new_key = control_plane.run("cat", f"{key}.pub").strip()
    other.pulumi("config", "set", "--path", "controlPlane.hosts.controller-01.hostKey", new_key)
    print(other.run("kubehatch", "restore", file, "--yes"))
    require_restored(other, ["controller-01", "compute-01"])
    assert probes.cluster_uid(other) == uid
    probes.require_dns_from_a_pod(other, "asker", "compute-01")


@pytest.mark.slow
@pytest.mark.parametrize("lost", [2, 3], ids=["quorum", "all"])
def test_three_control_planes_return_from_a_backup(fleet, new_stack, lost):
    control_planes, workers = fleet.control_planes(3), fleet.workers(1)
    for host in (*control_planes, *workers):
        host.wipe()
    stack, file = built_and_saved(new_stack, settings.for_containers(control_planes, workers))
    for host in control_planes[:lost]:
        host.wipe()
    print(stack.run("kubehatch", "restore", file, "--yes"))
    require_restored(stack, [host.name for host in (*control_planes, *workers)])
    assert probes.etcd_voters(control_planes[2]) == [host.name for host in control_planes]

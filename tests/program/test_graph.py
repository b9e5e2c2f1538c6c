"""Who waits for whom, and what passes between them."""

import pulumi
import pytest

from kubehatch.operations.pki import Keys
from tests.program.engine import INIT_HASH, revealed, run_program
from tests.unit.plans import HOST_KEY

CONTROL_PLANES, WORKERS = ["controller-01", "controller-02", "controller-03"], ["compute-01", "compute-02"]
MEMBERS = CONTROL_PLANES + WORKERS
METAL = {"controlPlane": {"hosts": {"a": {"address": "10.213.0.5", "hostKey": HOST_KEY}}}, "workers": {}}


@pytest.fixture(scope="module")
def run():
    return run_program({"spec": "k8s-libvirt-3-2-1", "etcd": {"count": 1}})


def joins(names):
    return {name.removesuffix("-join") for name in names if name.endswith("-join")}


def test_the_steps_come_in_the_order_of_the_design(run):
    order = ["pki", "local-sweep", "controller-01-login", "controller-01-prepare", "init", "rollout", "compute-01-join"]
    for place, name in enumerate([*order, "roster"]):
        assert not place or set(order[:place]) <= run.waits_for(name)


def test_hosts_are_prepared_side_by_side(run):
    for node in MEMBERS:
        before = run.waits_for(f"{node}-prepare")
        assert {node, f"{node}-login"} <= before
        assert all(name.startswith(node) for name in before if name.startswith(("controller", "compute", "etcd")))


def test_init_waits_for_etcd_and_for_word_from_every_control_plane_but_for_no_worker(run):
    before = run.waits_for("init")
    assert {"etcd", "etcd-01-prepare", *(f"{node}-login" for node in CONTROL_PLANES)} <= before
    assert not any(name.startswith("compute") for name in before)


def test_control_planes_join_one_after_another(run):
    for place, node in enumerate(CONTROL_PLANES):
        assert joins(run.waits_for(f"{node}-join")) == set(CONTROL_PLANES[:place])


def test_a_worker_waits_for_its_own_host_and_for_no_other_join(run):
    for node in WORKERS:
        before = run.waits_for(f"{node}-join")
        assert not joins(before)
        assert {name for name in before if name.endswith("-prepare")} == {
            f"{name}-prepare" for name in (node, "controller-01", "etcd-01")
        }


def test_the_roster_comes_after_every_join(run):
    assert joins(run.waits_for("roster")) == set(MEMBERS)


@pytest.mark.parametrize("node", MEMBERS)
def test_a_join_takes_its_own_token_and_the_hash_from_inits_outputs(run, node):
    join, keys = run[f"{node}-join"], Keys.load(revealed(run["pki"].outputs)["keys"])
    assert (revealed(join.inputs)["token"], join.inputs["discoveryHash"]) == (keys.token(node), INIT_HASH)
    for name in ("token", "discoveryHash"):
        assert run.names(join.request.propertyDependencies[name].urns) == {"init"}


def test_the_stacks_outputs_describe_the_cluster(run):
    assert run.outputs["endpoint"] == "https://10.213.0.10:6443"
    assert f"server: {run.outputs['endpoint']}" in run.outputs["kubeconfig"]
    assert run.outputs["discoveryHash"] == Keys.load(revealed(run["pki"].outputs)["keys"]).discovery_hash
    assert {node["name"] for node in run.outputs["nodes"]} == {*MEMBERS, "etcd-01"}
    groups = run.outputs["inventory"]["all"]["children"]["cluster_nodes"]["children"]
    assert {name: list(group["hosts"]) for name, group in groups.items()} == {
        "controller_nodes": CONTROL_PLANES,
        "compute_nodes": WORKERS,
    }
    assert "Host controller-02\n  HostName 10.213.0.12\n" in run.outputs["sshConfig"]


def test_only_vms_need_libvirt(run):
    def types(of):
        return [resource.request.type for resource in of.by_urn.values()]

    assert types(run).count("libvirt:index/domain:Domain") == 6
    metal = run_program(METAL)
    assert "a-prepare" in metal.waits_for("a-join")
    assert not [kind for kind in types(metal) if "libvirt" in kind or kind.endswith("Hypervisor")]


@pytest.mark.parametrize(("protect", "protected"), [(False, set()), (True, {"pki", "roster"})], ids=["off", "on"])
def test_protect_guards_the_keys_and_the_resource_with_which_a_destroy_begins(protect, protected):
    run = run_program(METAL | {"protect": protect})
    assert run.names(urn for urn, resource in run.by_urn.items() if resource.request.protect) == protected


def test_bad_settings_are_refused_without_a_traceback():
    with pytest.raises(pulumi.RunError, match=r"^controlPlane\.count: "):
        run_program({"controlPlane": {"count": 2}})

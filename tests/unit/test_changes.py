"""The change table, its refusals, and its agreement with what a rollout does."""

import json

import pytest

from kubehatch.operations.systems import stamp
from kubehatch.spec import parse, resolve
from kubehatch.spec.change_table import TABLE, Effect, row_for
from kubehatch.spec.changes import Action, changed_defaults, changes, refusals, release_defaults
from kubehatch.spec.keys import flatten, patterns, unflatten
from tests.unit.plans import DOWNLOADED_IMAGE, HOST_KEY, OWN_ETCD, PEM, hosts, keys, plan, with_pin, with_value

BASE = {
    "kubernetesVersion": "1.34.3",
    "controlPlane": {"count": 3},
    "workers": {"compute": {"count": 2, "extraDisks": {"data": "2GiB"}}, "metal": hosts(db=200)},
}
LAYOUTS = {"stacked": BASE, "external": BASE | {"etcd": {"count": 3}}, "own": BASE | {"etcd": {"existing": OWN_ETCD}}}
ROLLING = [
    ("kubernetesVersion", "1.35.0"),
    ("controlPlane.cpus", 4),
    ("workers.compute.memory", "8GiB"),
    ("workers.compute.nodes.compute-02.disk", "50GiB"),
    ("workers.compute.extraDisks.more", "1GiB"),
    *((f"extraArgs.{part}.v", "2") for part in ("apiServer", "controllerManager", "scheduler", "etcd", "kubelet")),
    ("network.policy", False),
    ("audit.enabled", True),
    ("kubelet.maxPods", 50),
    ("kubeProxy.mode", "iptables"),
    ("containerd.oom_score", -1),
    *((f"patches.{target}", {"a": 1}) for target in ("kube-apiserver", "etcd", "kubeletconfiguration")),
    ("ignorePreflightErrors", ["Swap"]),
    ("certificates.extraNames", ["api.example"]),
    ("certificates.validity", "30d"),
    ("etcd.snapshots.every", "1h"),
    ("etcd.snapshots.keep", 3),
    ("versions.etcd", "3.6.9"),
    ("versions.containerd", "2.2.0"),
    ("versions.runc", "1.4.0"),
    ("versions.cniPlugins", "1.8.0"),
    ("mirrors.files", "http://mirror"),
    ("mirrors.registries.quay", "http://mirror"),
    ("proxy.url", "http://proxy"),
    ("network.dnsServers", ["10.0.0.53"]),
    ("network.timeServers", ["ntp.example"]),
]
ROLLING_CASES = [
    *((layout, key, value) for layout in ("stacked", "external") for key, value in ROLLING),
    ("external", "etcd.count", 5),
    ("external", "etcd.memory", "8GiB"),
    ("own", "etcd.existing.certificate", PEM * 2),
    ("own", "etcd.existing.endpoints", ["https://10.0.0.7:2379"]),
]
IN_PLACE = [
    ("controlPlane.count", 5, Action.JOIN),
    ("controlPlane.count", 1, Action.LEAVE),
    ("workers.compute.count", 3, Action.JOIN),
    ("workers.more", {}, Action.JOIN),
    ("absent", ["controller-01"], Action.LEAVE),
    ("controlPlane.labels.a", "b", Action.RELABEL),
    ("controlPlane.taints", ["a:NoExecute"], Action.RELABEL),
    ("controlPlane.schedulable", True, Action.RELABEL),
    ("workers.metal.hosts.db.taints", ["a:NoSchedule"], Action.RELABEL),
    ("workers.metal.hosts.db.hostKey", HOST_KEY, Action.UPDATE),
    ("ssh.user", "admin", Action.UPDATE),
    ("protect", True, Action.UPDATE),
    ("maxUnavailable", 2, Action.UPDATE),
    *((f"timeouts.{name}", "77s", Action.UPDATE) for name in ("connect", "prepare", "join", "drain")),
]


def restamped(old, new):
    kept = [node for node in new.nodes if node.name in old.by_name]
    return {node.name for node in kept if stamp(old, old.by_name[node.name], keys()) != stamp(new, node, keys())}


def reported(old, new):
    rolling = (Action.UPGRADE, Action.RECONFIGURE, Action.RESIZE)
    return {change.node for change in changes(old, new) if change.action in rolling}


def test_every_setting_has_a_row():
    assert {row_for(pattern).effect for pattern in patterns()} == set(Effect)


@pytest.mark.parametrize("pattern", ["novelty", "controlPlane.novelty", "workers.*.hosts.*.novelty", "certificates.x"])
def test_a_new_setting_has_no_row_until_it_is_given_one(pattern):
    with pytest.raises(KeyError):
        row_for(pattern)


def test_every_rolling_row_is_tried_below():
    tried = set()
    for layout, key, value in ROLLING_CASES:
        old, new = (flatten(parse(s)) for s in (LAYOUTS[layout], with_value(LAYOUTS[layout], key, value)))
        tried |= {row_for(leaf.pattern) for name, leaf in new.items() if name not in old or old[name][2] != leaf.value}
    assert {row for row in TABLE.values() if row.effect is Effect.ROLLING and row.reaches != "windows"} <= tried


@pytest.mark.parametrize(("layout", "key", "value"), ROLLING_CASES, ids=[" ".join(c[:2]) for c in ROLLING_CASES])
def test_a_rolling_change_visits_exactly_the_nodes_that_the_preview_names(layout, key, value):
    old, new = plan(LAYOUTS[layout]), plan(with_value(LAYOUTS[layout], key, value))
    assert not refusals(old, new)
    assert restamped(old, new) == reported(old, new) != set()


def test_emulation_may_change_on_existing_hosts_and_rolls_the_control_plane():
    metal = {"controlPlane": hosts(a=5), "workers": {"metal": hosts(b=6)}}
    old, new = plan(metal), plan(metal, emulation=True)
    assert restamped(old, new) == reported(old, new) == {"a"}


@pytest.mark.parametrize("layout", ["stacked", "external"])
@pytest.mark.parametrize(("key", "value", "action"), IN_PLACE, ids=str)
def test_a_change_in_place_rolls_no_node(layout, key, value, action):
    old, new = plan(LAYOUTS[layout]), plan(with_value(LAYOUTS[layout], key, value))
    assert {change.action for change in changes(old, new)} == {action}
    assert not restamped(old, new)


def test_the_program_and_the_stored_plan_agree_on_every_stamp():
    written = plan(BASE, containerd={"z": 1, "a": {"y": 1, "b": 2}}, extraArgs={"kubelet": {"z": "1", "a": "2"}})
    values = json.loads(json.dumps({key: leaf.value for key, leaf in flatten(written.spec).items()}, sort_keys=True))
    assert not restamped(written, resolve(parse(unflatten(values))))


def test_the_same_settings_in_other_words_are_no_change():
    assert changes(plan(BASE), plan(BASE, kubernetesVersion="v1.34.3", controlPlane={"memory": "4096M"})) == []


@pytest.mark.parametrize(
    ("edit", "key", "cause"),
    [
        ({"kubernetesVersion": "1.34.2"}, "kubernetesVersion", "cannot be downgraded"),
        ({"kubernetesVersion": "1.36.0"}, "kubernetesVersion", "upgrade to 1.35 first"),
        ({"versions": {"etcd": "3.5.21"}}, "versions.etcd", "not from 3.6 to 3.5"),
        ({"network": {"cidr": "10.213.0.0/23"}}, "network.cidr", "build a new stack"),
        ({"network": {"podCidr": "172.20.0.0/16"}}, "network.podCidr", "build a new stack"),
        ({"endpoint": {"address": "10.213.0.9"}}, "endpoint.address", "every kubelet"),
        ({"certificates": {"algorithm": "RSA-2048"}}, "certificates.algorithm", "made once"),
        ({"emulation": True}, "emulation", "every VM"),
        ({"hypervisors": {"local": {"directory": "/srv"}}}, "hypervisors.local.directory", "cannot move"),
        ({"etcd": {"count": 3}}, "etcd", "data cannot move"),
        ({"etcd": {"existing": OWN_ETCD}}, "etcd", "data cannot move"),
        ({"controlPlane": hosts(other=5) | {"count": 0}}, "controlPlane", "keeps none of its nodes"),
        ({"workers": {"metal": None, "iron": hosts(db2=200)}}, "workers.iron.hosts.db2", "while db still has it"),
        ({"protect": True, "absent": ["compute-01"]}, "protect", "while the cluster is protected"),
        (
            {"workers": {"compute": {"count": 1}, "metal": hosts(**{"compute-02": 201})}},
            "workers.metal",
            "another kind of node",
        ),
    ],
)
def test_an_unsafe_edit_is_refused_with_its_key_and_its_cause(edit, key, cause):
    (problem,) = refusals(plan(BASE), plan(BASE, edit))
    assert problem.key == key
    assert cause in problem.cause


def test_a_patch_release_of_two_digits_is_an_upgrade():
    found = changes(plan(kubernetesVersion="1.33.9"), plan(kubernetesVersion="1.33.10"))
    assert {change.action for change in found} == {Action.UPGRADE}


@pytest.mark.parametrize("protect", [False, True])
def test_a_destroy_is_refused_only_while_the_cluster_is_protected(protect):
    assert any(change.refused for change in changes(plan(protect=protect), None)) is protect


OWN_IMAGE = "workers.compute.nodes.compute-01.image"


@pytest.mark.parametrize(
    ("before", "key", "value"),
    [
        (BASE, "workers.compute.disk", "20GiB"),
        (BASE, "workers.compute.extraDisks", {}),
        (BASE, "workers.compute.firstAddress", "10.213.0.40"),
        (BASE, "workers.metal.hosts.db.address", "10.213.0.201"),
        (BASE, "image", "./other.qcow2"),
        (BASE, OWN_IMAGE, DOWNLOADED_IMAGE),
        (BASE | {"image": "./my $(id) 'x'.qcow2"}, "image", "debian-13"),
        (BASE | {"image": DOWNLOADED_IMAGE}, "image", "debian-13"),
        (BASE | {"image": DOWNLOADED_IMAGE}, "image.checksum", f"sha256:{'cd' * 32}"),
        (with_value(BASE, OWN_IMAGE, DOWNLOADED_IMAGE), OWN_IMAGE, "./other.qcow2"),
    ],
)
def test_an_edit_that_would_lose_a_disk_is_refused_with_a_pin_that_works(before, key, value):
    old, settings = plan(before), with_value(before, key, value)
    refused = refusals(old, plan(settings))
    assert refused
    for problem in refused:
        assert "kubehatch replace" in problem.cause
        settings = with_pin(settings, problem)
    assert changes(old, plan(settings)) == []


@pytest.mark.parametrize(
    ("settings", "key", "pattern", "earlier"),
    [
        ({}, "kubernetesVersion", "kubernetesVersion", "1.36.1"),
        ({"workers": {"compute": {}}}, "workers.compute.memory", "workers.*.memory", "2GiB"),
        ({"etcd": {"count": 3}}, "etcd.cpus", "etcd.cpus", "1"),
    ],
)
def test_a_default_that_a_release_changed_is_refused_with_a_pin_that_works(settings, key, pattern, earlier):
    old, old_defaults = plan(with_value(settings, key, earlier)), release_defaults() | {pattern: earlier}
    assert pattern in release_defaults()
    (problem,) = changed_defaults(old, plan(settings), set(), old_defaults)
    assert problem.key == key
    assert changes(old, plan(with_pin(settings, problem))) == []
    assert not changed_defaults(old, plan(settings), {key}, old_defaults)


def test_removing_a_setting_is_an_edit_and_not_a_changed_default():
    assert not changed_defaults(plan(kubernetesVersion="1.36.1"), plan(), set(), release_defaults())

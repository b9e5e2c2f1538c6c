"""Settings that are accepted, and what they mean."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubehatch.spec import ClusterSpec, Taint, Version, parse, resolve
from kubehatch.spec.keys import flatten, join_key, patterns, split_key, unflatten
from kubehatch.spec.pools import ControlPlane, Workers
from kubehatch.spec.values import GIB, MIB
from tests.unit.plans import AWKWARD, DOWNLOADED_IMAGE, HOST_KEY, OWN_ETCD, hosts, plan, with_value

EXAMPLE = {
    "kubernetesVersion": "1.37.2",
    "network": {"cidr": "10.213.0.0/24", "podCidr": "10.244.0.0/16", "serviceCidr": "10.96.0.0/12", "cni": "routed"},
    "controlPlane": {"count": 3, "cpus": 2, "memory": "4GiB", "disk": "40GiB"},
    "workers": {
        "compute": {"count": 2, "labels": {"tier": "app"}, "taints": ["dedicated=app:NoSchedule"]},
        "metal": {"hosts": {"db-1": {"address": "10.213.0.200"}}},
    },
    "extraArgs": {"apiServer": {"audit-log-maxage": "30"}},
}
AWKWARD_SETTINGS = {
    "controlPlane": {"hosts": {"1": {"address": "10.213.0.5", "hostKey": HOST_KEY, "ssh": {"port": 2222}}}},
    "workers": {
        "0": {"labels": {"a.b/c_d": "", "true": "1.10", "9": 9}, "extraDisks": {"data": "1.5GiB"}},
        "none": {"count": 0, "cpus": 8},
        "own": {"firstAddress": "10.213.0.40", "nodes": {"own-01": {"image": DOWNLOADED_IMAGE}}},
    },
    "etcd": {"existing": OWN_ETCD},
    "extraArgs": {"kubelet": {"--v": 2, "a.b": AWKWARD, "empty": "", "json": '{"a": 1}', "on": True}},
    "kubelet": {"evictionHard": {"nodefs.available": "1%"}, "x": [1, 1.5, None, {AWKWARD: AWKWARD}], "gone": None},
    "patches": {"kube-apiserver+json": [{"op": "remove", "path": "/a"}], "kube-scheduler": {}},
    "mirrors": {"registries": {"registry.example:5000": "http://mirror.example/"}},
    "proxy": {"url": "http://p:3128", "username": "a b", "password": AWKWARD, "noProxy": ["*.a.b", "10.0.0.0/8"]},
    "certificates": {"validity": "1h30m", "extraNames": ["API.example", "fd00::1"]},
    "protect": True,
}
WHOLE = pytest.mark.parametrize(
    "settings", [{}, EXAMPLE, AWKWARD_SETTINGS, {"workers": {}}], ids=["empty", "example", "awkward", "no workers"]
)


def test_an_empty_stack_gives_one_control_plane_and_one_worker():
    empty = plan()
    # A change to any of these would move the nodes of every existing cluster.
    assert [tuple(node.describe().values()) for node in empty.nodes] == [
        ("controller-01", "control-plane", "linux", "10.213.0.11", "52:4b:0a:d5:00:0b", "10.244.11.0/24", "local"),
        ("compute-01", "worker", "linux", "10.213.0.138", "52:4b:0a:d5:00:8a", "10.244.138.0/24", "local"),
    ]
    assert (empty.endpoint, str(empty.dns_address), empty.stacked_etcd) == ("10.213.0.10:6443", "10.96.0.10", True)


def test_a_blank_value_means_the_default():
    assert parse({"controlPlane": None, "network": {"cidr": None}}) == ClusterSpec()


def test_pools_of_vms_and_of_hosts_give_their_nodes():
    nodes = plan(EXAMPLE).by_name
    assert list(nodes) == ["controller-01", "controller-02", "controller-03", "compute-01", "compute-02", "db-1"]
    assert nodes["compute-02"].labels == {"tier": "app"}
    assert nodes["compute-02"].taints == (Taint("dedicated", "app", "NoSchedule"),)
    assert (nodes["db-1"].vm, nodes["db-1"].mac, str(nodes["db-1"].address)) == (None, None, "10.213.0.200")


def test_a_nodes_own_settings_go_over_its_pools():
    own = {"cpus": 8, "labels": {"a": "own"}, "taints": ["t=own:NoSchedule"]}
    pool = {"count": 2, "labels": {"a": "1", "b": "2"}, "taints": ["t=1:NoSchedule"], "nodes": {"p-02": own}}
    shapes = [(n.vm.cpus, dict(n.labels), list(map(str, n.taints))) for n in plan(workers={"p": pool}).workers]
    assert shapes == [(2, {"a": "1", "b": "2"}, ["t=1:NoSchedule"]), (8, {"a": "own", "b": "2"}, ["t=own:NoSchedule"])]


@pytest.mark.parametrize(
    ("settings", "tainted"),
    [
        ({}, True),
        ({"workers": {}}, False),
        ({"absent": ["compute-01"]}, False),
        ({"controlPlane": {"schedulable": True}}, False),
        ({"workers": {}, "controlPlane": {"schedulable": False}}, True),
    ],
)
def test_control_planes_take_pods_only_while_no_worker_can(settings, tainted):
    assert bool(plan(settings).control_planes[0].taints) is tainted


def test_versions_compare_as_numbers():
    versions = [parse({"kubernetesVersion": text}).kubernetes_version for text in ("1.33.9", "1.33.10", "v1.34.3")]
    assert versions == sorted(versions) == [Version(1, 33, 9), Version(1, 33, 10), Version(1, 34, 3)]


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *((text, 4 * GIB) for text in ("4GiB", "4Gi", "4G", "4 gb", "4096MiB")),
        ("1.5GiB", 1536 * MIB),
        ("1.0001GiB", GIB),
        ("2T", 2048 * GIB),
    ],
)
def test_sizes_are_whole_mebibytes(text, size):
    assert parse({"controlPlane": {"memory": text}}).control_plane.memory == size


@pytest.mark.parametrize(
    "settings",
    [
        {"workers": {"p": {"count": 0, "cpus": 8}}},
        {"workers": {"p": hosts(a=200) | {"count": 1, "cpus": 8}}},
        {"controlPlane": {"count": 3}, "absent": ["controller-01"]},
        {"kubernetesVersion": "1.34.3", "extraArgs": {"kubelet": {"pod-infra-container-image": "x"}}},
        {"containerd": {"plugins": {"io.containerd.grpc.v1.cri": {"stream_idle_timeout": "1h"}}, "root": None}},
        {"endpoint": {"loadBalancer": "10.213.0.1:8443"}},
    ],
    ids=str,
)
def test_the_near_side_of_a_limit_is_accepted(settings):
    assert plan(settings).control_planes


@pytest.mark.parametrize(
    "beside", [{}, {"controlPlane": {"count": 3}}, {"controlPlane": {"count": None}}, {"workers": {"compute": None}}]
)
def test_kubeinits_shorthand_expands_to_ordinary_settings(beside):
    ordinary = parse({"controlPlane": {"count": 3}, "workers": {"compute": {"count": 2}}})
    assert parse({"spec": "k8s-libvirt-3-2-1", **beside}) == ordinary


def test_python_takes_field_names_and_sections():
    written = parse({"controlPlane": {"count": 3, "cpus": 4}, "workers": {"compute": {"count": 2, "disk": "9GiB"}}})
    counted = {"control_plane": ControlPlane(count=3, cpus=4), "workers": {"compute": {"count": 2, "disk": "9GiB"}}}
    assert ClusterSpec(**counted) == written
    uncounted = {"control_plane": ControlPlane(cpus=4), "workers": {"compute": Workers(disk="9GiB")}}
    assert ClusterSpec(spec="k8s-libvirt-3-2-1", **uncounted) == written


@WHOLE
def test_a_spec_is_rebuilt_from_its_own_dump(settings):
    spec = parse(settings)
    assert resolve(ClusterSpec(**spec.model_dump())) == resolve(parse(spec.model_dump(by_alias=True))) == resolve(spec)


def stored(spec):
    return parse(unflatten(json.loads(json.dumps({key: leaf.value for key, leaf in flatten(spec).items()}))))


@WHOLE
def test_flat_keys_give_the_same_plan_back(settings):
    assert resolve(stored(parse(settings))) == resolve(parse(settings))


@WHOLE
def test_every_flat_key_has_a_known_pattern(settings):
    assert {leaf.pattern for leaf in flatten(parse(settings)).values()} <= set(patterns())


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_any_text_survives_as_a_flags_value(text):
    assert stored(parse({"extraArgs": {"scheduler": {"a": text}}})).extra_args.scheduler == {"a": text}


@pytest.mark.parametrize("name", ["plain", "a.b/c", "host:5000", "etcd+merge", "0", "a]b"])
def test_a_key_splits_into_the_names_that_it_was_joined_from(name):
    assert split_key(join_key(["first", name, "last"])) == ["first", name, "last"]


def test_only_passwords_and_keys_are_secret_leaves():
    secret = {key for key, leaf in flatten(parse(AWKWARD_SETTINGS)).items() if leaf.secret}
    assert secret == {"proxy.password", "etcd.existing.key"}


def test_only_what_the_user_wrote_is_explicit():
    leaves = flatten(parse(with_value({}, "network.cni", "routed")))
    assert [key for key, leaf in leaves.items() if leaf.explicit] == ["network.cni"]


def test_a_default_that_does_nothing_is_not_stored():
    # A release with another default would read it back as the user's own value, and refuse it.
    assert not {"workers.metal.cpus", "etcd.memory"} & flatten(parse(EXAMPLE)).keys()

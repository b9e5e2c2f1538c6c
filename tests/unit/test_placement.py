"""Where VMs run, the way to them, and what an edit may do to either."""

import json
from collections import Counter

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubehatch.operations.systems import stamp
from kubehatch.render import access, cloud_init, published_ports
from kubehatch.spec import parse, resolve
from kubehatch.spec.changes import Action, changes, refusals
from kubehatch.spec.images import NAMED_IMAGES
from kubehatch.spec.keys import flatten, unflatten
from tests.unit.plans import HOST_KEY, hosts, keys, plan, problems, with_pin, with_value

THREE = {name: {"address": f"192.168.1.{last}"} for last, name in enumerate("abc", start=1)}
SITE = {"hypervisors": THREE, "controlPlane": {"count": 3}, "workers": {"compute": {"count": 4}}}
BASTION = {"bastion": {"address": "gate.example", "hostKey": HOST_KEY, "ssh": {"port": 2222}}}
NIC = {"bridge": "br1", "cidr": "10.9.0.0/24"}


def places(of):
    return {node.name: node.vm.hypervisor for node in of.vms}


def mended(old, edited):
    """The plan after every line that the refusals give."""
    for _ in range(2):
        for problem in refusals(old, plan(edited)):
            edited = with_pin(edited, problem)
    return plan(edited)


def test_control_planes_and_workers_are_spread_and_carry_their_hypervisor():
    site = plan(SITE, etcd={"count": 3})
    for group in (site.control_planes, site.etcd_nodes):
        assert [node.vm.hypervisor for node in group] == ["a", "b", "c"]
    assert sorted(Counter(node.vm.hypervisor for node in site.workers).values()) == [1, 1, 2]
    for node in site.members:
        assert set(node.labels.values()) == {node.vm.hypervisor}
        assert "topology.kubernetes.io/zone" in node.labels


def test_a_node_pin_beats_a_pool_pin_and_a_users_zone_beats_ours():
    pool = {"hypervisors": ["c", "b"], "nodes": {"compute-04": {"hypervisor": "a"}}}
    site = plan(SITE, workers={"compute": pool | {"labels": {"topology.kubernetes.io/zone": "east"}}})
    assert [node.vm.hypervisor for node in site.workers] == ["c", "b", "c", "a"]
    assert sorted(site.workers[0].labels.values()) == ["c", "east"]


def test_a_pool_that_grows_and_a_node_that_is_absent_move_nobody():
    after = places(plan(SITE, workers={"compute": {"count": 9}, "more": {}}, absent=["controller-01"]))
    assert all(after.get(name, was) == was for name, was in places(plan(SITE)).items())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text("abc1", min_size=1, max_size=3), min_size=2, max_size=5, unique=True), st.integers(0, 5))
def test_adding_a_hypervisor_moves_nobody_or_is_refused_with_lines_that_mend_it(names, workers):
    *before, added = ((name, {"address": f"192.168.1.{last}"}) for last, name in enumerate(names, start=1))
    base = SITE | {"hypervisors": dict(before), "workers": {"compute": {"count": workers}}}
    new = mended(old := plan(base), base | {"hypervisors": dict([*before, added])})
    assert not refusals(old, new)
    assert places(new) == places(old)
    assert new.stations == old.stations
    assert (new.mtu or 1500) == (old.mtu or 1500)


def test_a_reserved_hypervisor_takes_a_pinned_pool_and_changes_no_other_node():
    old, more = plan(SITE), {"0": {"address": "192.168.1.9", "reserved": True}}
    new = plan(SITE, hypervisors=more, workers={"more": {"hypervisors": ["0"]}})
    assert [(change.node, change.action) for change in changes(old, new) if change.node] == [("more-01", Action.JOIN)]
    assert str(new.stations["0"].gateway) == "10.213.0.4"


def test_removing_a_hypervisor_names_what_keeps_the_others_as_they_are():
    pinned = SITE | {"controlPlane": {"hypervisors": ["c"]}, "workers": {"compute": {"hypervisors": ["b"]}}}
    old = plan(pinned)
    assert mended(old, pinned | {"hypervisors": {name: THREE[name] for name in "bc"}}).stations == old.stations


def test_a_new_way_to_a_hypervisor_is_no_change_to_a_node_but_reaches_its_stored_login():
    old, new = plan(SITE), plan(SITE, BASTION, hypervisors={"a": {"address": "192.168.1.77"}})
    assert {change.action for change in changes(old, new)} == {Action.UPDATE}
    for was, now in zip(old.nodes, new.nodes, strict=True):
        assert access.describe_login(was) != access.describe_login(now)
        assert stamp(old, was, keys()) == stamp(new, now, keys())


@pytest.mark.parametrize(
    ("key", "value", "action"),
    [
        ("workers.compute.hypervisors", ["a"], Action.REBUILD),
        ("workers.compute.extraNics.san", NIC, Action.REBUILD),
        ("network.bridge", "br0", Action.REFUSE),
        ("network.mtu", 1400, Action.REFUSE),
        ("hypervisors.b.gateway", "10.213.0.9", Action.REFUSE),
        ("hypervisors.b.directory", "/srv", Action.REFUSE),
        ("publish.api", 6443, Action.UPDATE),
    ],
)
def test_an_edit_has_its_effect(key, value, action):
    found = {change.action for change in changes(plan(SITE), plan(with_value(SITE, key, value)))}
    assert found - {Action.RELABEL} == {action}


def test_pinning_what_the_cluster_has_is_no_change():
    assert not changes(plan(SITE), plan(SITE, network={"mtu": 1450}, hypervisors={"b": {"gateway": "10.213.0.2"}}))


def test_a_stored_plan_is_the_same_plan():
    pool = {"hypervisors": ["c", "a"], "extraNics": {"san": NIC}}
    written = plan(SITE, BASTION, workers={"compute": pool}, publish={"ingress": ["80:30080", "53:10.213.0.9:53"]})
    stored = json.loads(json.dumps({key: leaf.value for key, leaf in flatten(written.spec).items()}, sort_keys=True))
    again = resolve(parse(unflatten(stored)))
    assert not changes(written, again)
    assert [(node.via, node.vm.station) for node in again.nodes] == [(n.via, n.vm.station) for n in written.nodes]


@pytest.mark.parametrize(
    ("layers", "way"),
    [
        ([{}], []),
        ([SITE], ["a"]),
        ([SITE, BASTION], ["bastion", "a"]),
        ([SITE, {"network": {"bridge": "br0"}}], []),
        ([SITE, BASTION, {"network": {"bridge": "br0"}}], ["bastion"]),
        ([SITE, {"hypervisors": {"b": {"address": None, "vxlanAddress": "192.168.1.2"}}}], []),
        ([{"controlPlane": hosts(one=5), "workers": {}}, BASTION], ["bastion"]),
    ],
)
def test_a_node_is_reached_through_what_can_route_to_it(layers, way):
    assert [hop.name for hop in plan(*layers).nodes[0].via] == way


@pytest.mark.parametrize(
    ("layers", "address"),
    [
        ([{"publish": {"api": 7443}}], "10.213.0.10:6443"),
        ([SITE], "127.0.0.1:20010"),
        ([SITE, {"publish": {"api": 7443}}], "192.168.1.1:7443"),
        ([SITE, BASTION, {"publish": {"api": 7443}, "tunnelPort": 9000}], "127.0.0.1:9000"),
    ],
)
def test_the_kubeconfig_leads_to_the_api_and_checks_the_endpoints_certificate(layers, address):
    site = plan(*layers)
    text = access.kubeconfig("c", site.endpoint, "ca", "crt", "key", access.api_address(site, "000000000a"))
    cluster = yaml.safe_load(text)["clusters"][0]["cluster"]
    assert cluster["server"] == f"https://{address}"
    assert cluster.get("tls-server-name", address.partition(":")[0]) == "10.213.0.10"


def test_a_guest_gets_its_own_hypervisor_as_router_the_vxlans_mtu_and_its_extra_nics():
    site = plan(SITE, controlPlane={"extraNics": {"san": NIC, "raw": {"network": "default", "mtu": 9000}}})
    nics = yaml.safe_load(cloud_init.network_config(site, site.by_name["controller-02"]))["ethernets"]
    assert (nics["primary"]["routes"][0]["via"], nics["primary"]["mtu"]) == ("10.213.0.2", 1450)
    assert (nics["san"]["addresses"], nics["raw"]["mtu"], "addresses" in nics["raw"]) == (["10.9.0.12/24"], 9000, False)
    assert len({nic["match"]["macaddress"] for nic in nics.values()}) == 3


def test_a_published_port_leads_to_every_linux_node_or_to_its_one_address():
    site = plan(SITE, publish={"api": 7443, "ingress": ["80:30080", "443:10.213.0.240:443"]})
    _, api, nodes, address = published_ports.haproxy(site, "a").split("listen ")
    assert "bind :7443" in api and "10.213.0.10:6443" in api
    assert nodes.count(":30080 check") == 7
    assert address.count("server") == 1 and "10.213.0.240:443" in address


@pytest.mark.parametrize(
    ("key", "value", "blamed", "cause"),
    [
        ("workers.compute.hypervisors", ["d"], None, "not one of the hypervisors (a, b, c)"),
        ("controlPlane.nodes.controller-01.hypervisor", "d", None, "not one of"),
        ("hypervisors", {"a": {"reserved": True}}, None, "all reserved"),
        ("hypervisors.a.uri", "qemu+ssh://a/system", None, "set hypervisors.a.address"),
        ("hypervisors.b.address", "192.168.1.1", None, "one machine"),
        ("hypervisors.b.address", "b.example", "hypervisors.b.vxlanAddress", "is needed"),
        ("hypervisors.b.address", "-oProxyCommand=id", None, "neither a DNS name"),
        ("hypervisors.b.vxlanAddress", "10.213.0.77", None, "own ranges"),
        ("hypervisors.b.gateway", "10.213.0.10", "endpoint.address", "the hypervisor b"),
        ("hypervisors.b.bridge", "br0", None, "which is not set"),
        ("hypervisors.b.publishAddress", "192.168.1.2", None, "which is not set"),
        ("network.gateway", "10.213.0.254", None, "network.bridge"),
        ("network.bridge", "br0; id", None, "bridge's name"),
        ("network.dnsServers", ["1.1.1.1"] * 4, None, "at most 3"),
        ("publish.ingress", ["80"], "publish.ingress[0]", "PORT:NODE_PORT"),
        ("publish.ingress", ["80:70000"], "publish.ingress[0]", "PORT:NODE_PORT"),
        ("publish.ingress", ["80:1", "80:2"], "publish", "twice"),
        ("publish.ingress", ["80:8.8.8.8:80"], None, "outside network.cidr"),
        ("controlPlane.extraNics.san", {"cidr": "10.9.0.0/24"}, None, "either bridge or network"),
        ("controlPlane.extraNics.san", NIC | {"cidr": "10.9.0.0/25"}, "controlPlane.extraNics.san.cidr", "as large"),
        ("controlPlane.extraNics.san", NIC | {"cidr": "10.96.0.0/24"}, "controlPlane.extraNics.san.cidr", "overlaps"),
        ("image", "ubuntu-26.04", None, "not a known image"),
    ],
)
def test_a_bad_site_is_refused_with_its_key(key, value, blamed, cause):
    assert any(
        found.key == (blamed or key) and cause in found.cause for found in problems(with_value(SITE, key, value))
    )


def test_a_bastion_or_a_port_that_would_do_nothing_is_refused():
    assert [problem.key for problem in problems(BASTION)] == ["bastion"]
    assert [problem.key for problem in problems({"network": {"bridge": "br0"}, "publish": {"api": 1}})] == ["publish"]


def test_a_tenth_hypervisor_needs_an_address_of_its_own():
    ten = {"hypervisors": {f"h{n}": {"address": f"192.168.1.{n + 1}"} for n in range(10)}}
    assert [problem.key for problem in problems(ten)] == ["hypervisors.h9.gateway"]
    assert plan(ten, hypervisors={"h9": {"gateway": "10.213.0.30"}})


@pytest.mark.parametrize("name", NAMED_IMAGES)
def test_a_named_image_has_its_checksum_beside_it(name):
    image, checksums = plan(image=name).vms[0].vm.image.locate()
    assert image.rpartition("/")[0] == checksums.rpartition("/")[0] != ""

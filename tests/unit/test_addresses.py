"""Where nodes are placed, and that an edit leaves them there."""

from ipaddress import IPv4Network
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubehatch.spec.changes import refusals
from tests.unit.plans import hosts, plan, with_pin, with_value

NAMES = st.text("abxyz", min_size=1, max_size=3)
POOLS = st.dictionaries(NAMES, st.fixed_dictionaries({"count": st.integers(0, 7)}), min_size=1, max_size=3)
CROWDED = {"cidr": "10.213.0.0/26"}


def addresses(of):
    return {node.name: node.address for node in of.nodes}


@given(POOLS, st.integers(20, 26), st.sampled_from([1, 3, 5]), st.sampled_from([0, 3]))
def test_every_node_has_an_address_a_mac_and_a_pod_subnet_of_its_own(pools, prefix, control_planes, etcd):
    cidr, pods = IPv4Network(f"10.213.0.0/{prefix}"), IPv4Network("172.16.0.0/12")
    network = {"cidr": str(cidr), "podCidr": str(pods)}
    placed = plan(workers=pools, network=network, controlPlane={"count": control_planes}, etcd={"count": etcd})
    assert len(placed.nodes) == control_planes + etcd + sum(pool["count"] for pool in pools.values())
    for node in placed.nodes:
        assert cidr[0] < node.address < cidr[-1]
        assert node.address not in (placed.stations["local"].gateway, placed.virtual_ip)
        assert node.pod_subnet.subnet_of(pods)
        assert node.pod_subnet.num_addresses >= 128
    for one, other in combinations(placed.nodes, 2):
        assert one.address != other.address
        assert one.mac != other.mac
        assert not one.pod_subnet.overlaps(other.pod_subnet)


@given(POOLS)
def test_the_order_of_pools_does_not_count(pools):
    backwards = dict(reversed(pools.items()))
    assert addresses(plan(workers=pools, network=CROWDED)) == addresses(plan(workers=backwards, network=CROWDED))


@given(POOLS, st.data())
def test_an_absent_node_keeps_its_place(pools, data):
    whole = plan(workers=pools | {"one": {}}, network=CROWDED)
    name = data.draw(st.sampled_from([node.name for node in whole.workers]))
    rest = plan(workers=pools | {"one": {}}, network=CROWDED, absent=[name])
    assert addresses(rest) == {other: address for other, address in addresses(whole).items() if other != name}


@given(POOLS, st.integers(0, 9), st.data())
def test_resizing_or_adding_a_pool_moves_nobody_once_its_pins_are_applied(pools, count, data):
    old = plan(settings := {"workers": pools, "network": CROWDED})
    name = data.draw(st.sampled_from(sorted(pools)) | NAMES)
    settings, pinned = with_value(settings, f"workers.{name}.count", count), set()
    while refused := refusals(old, plan(settings)):
        for problem in refused:
            assert problem.key not in pinned
            pinned.add(problem.key)
            settings = with_pin(settings, problem)
    now = addresses(plan(settings))
    assert all(now.get(name, address) == address for name, address in addresses(old).items())


def test_a_pool_runs_on_from_its_first_address_and_steps_over_what_is_taken():
    placed = addresses(plan(workers={"p": {"count": 2, "firstAddress": "10.213.0.50"}, "metal": hosts(a=51)}))
    assert [str(placed[name]) for name in ("p-01", "p-02")] == ["10.213.0.50", "10.213.0.52"]


def test_no_vm_is_placed_on_the_load_balancer():
    wished = plan().workers[0].address
    assert plan(endpoint={"loadBalancer": f"{wished}:443"}).workers[0].address != wished


@pytest.mark.parametrize(
    ("pool", "key"),
    [
        (lambda address: {"hosts": {"a": {"address": address}}}, "workers.new.hosts.a.address"),
        (lambda address: {"firstAddress": address}, "workers.new.nodes.new-01.address"),
    ],
)
def test_a_newcomer_pinned_to_a_nodes_address_is_told_to_move_since_no_pin_would_work(pool, key):
    old = plan()
    (problem,) = refusals(old, plan(workers={"compute": {}, "new": pool(str(old.workers[0].address))}))
    assert problem.cause.endswith(f"set {key} to a free one")

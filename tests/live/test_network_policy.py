"""NetworkPolicy on the default pod network."""

import pytest

from tests.lab import settings
from tests.live import policies

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hosts(fleet):
    return fleet.control_planes(1) + fleet.workers(1)


@pytest.fixture(scope="module")
def stack(hosts, new_stack):
    stack = new_stack(settings.for_containers(hosts[:1], hosts[1:]))
    print(stack.up("--skip-preview"))
    return stack


def has_rules(host):
    return "KUBE-ROUTER-FORWARD" in host.run("iptables-save")


def test_every_node_has_its_rules_when_up_ends(stack, hosts):
    assert all(map(has_rules, hosts))


def test_a_policy_blocks_one_connection_and_allows_another(stack):
    policies.require_enforcement(stack)


def test_turned_off_it_leaves_no_rule_and_turned_on_it_blocks_when_up_ends(stack, hosts):
    stack.up("--skip-preview", network={"policy": False})
    assert not any(map(has_rules, hosts))
    assert policies.reaches(stack, "stranger")
    assert "network-policy" not in stack.kubectl("get", "daemonsets,serviceaccounts,clusterroles", "-A")
    stack.up("--skip-preview", network={"policy": None})
    assert not policies.reaches(stack, "stranger")
    assert policies.reaches(stack, "friend")


def test_a_refresh_finds_the_controller_gone_and_brings_it_back(stack):
    stack.kubectl("delete", "daemonset", "--namespace=kube-system", "kubehatch-network-policy")
    assert "nothing enforces NetworkPolicy" in stack.up("--skip-preview", "--refresh")
    assert stack.get("daemonset", "--namespace=kube-system", "kubehatch-network-policy")["status"]["numberReady"]


def test_a_released_host_has_no_rules(stack, hosts):
    stack.destroy()
    assert not any(map(has_rules, hosts))

"""A whole cluster of existing hosts, built and used from a workstation that reaches only a bastion."""

import json
import subprocess
import tempfile

import pytest

from tests.lab import hosts, remote, settings
from tests.lab.layout import SERVER, STATE
from tests.lab.waiting import until
from tests.lab.windows import hosts as windows_hosts
from tests.live import probes
from tests.live.commands import kubehatch

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bastion():
    with remote.running(hosts.Host("bastion", 8)) as (host,), remote.workstation(host):
        yield host


@pytest.fixture(scope="module")
def stack(fleet, bastion):
    nodes = settings.for_containers(fleet.control_planes(1), fleet.workers(1), network={"mtu": 1400})
    with tempfile.TemporaryDirectory(dir=STATE) as folder:
        yield remote.FarStack(folder, nodes | {"bastion": remote.login(bastion)})


def kubectl(stack, *arguments):
    return kubehatch(stack, "tunnel", "--", "kubectl", *arguments)


def test_a_bastion_with_another_host_key_is_refused(stack, fleet, bastion):
    stack.configure(bastion={"hostKey": fleet["compute-01"].host_key})
    assert "which is not the pinned one; that is bastion" in kubehatch(stack, "doctor", status=1)
    stack.configure(bastion=remote.login(bastion))


def test_plain_pulumi_builds_a_cluster_that_the_workstation_cannot_route_to(stack, fleet):
    assert "unreachable" in stack.run("ip", "route", "get", fleet["controller-01"].address, fails=True)
    stack.up("--skip-preview")
    assert kubectl(stack, "get", "nodes").count(" Ready ") == 2
    assert "refused" in stack.run("kubectl", "get", "nodes", fails=True)


def test_ssh_goes_through_the_bastion(stack):
    assert kubehatch(stack, "ssh", "compute-01", "--", "hostname") == "compute-01\n"


def test_ansible_and_status_go_through_it_too(stack):
    (stack.folder / "inventory.json").write_text(json.dumps(stack.outputs()["inventory"]))
    assert stack.run("ansible", "all", "--inventory=inventory.json", "-m", "ping").count("SUCCESS") == 2
    assert "controller-01" in kubehatch(stack, "status")
    stack.expect_no_changes("--refresh")


def test_a_tunnel_that_stays_open_serves_the_exported_kubeconfig_and_pods_have_the_mtu(stack):
    (stack.folder / "pod.json").write_text(json.dumps(probes.pod("probe", "compute-01")))
    with stack.start("kubehatch", "tunnel", stdout=subprocess.PIPE) as tunnel:
        try:
            assert "Open until" in tunnel.stdout.readline()
            stack.run("kubectl", "apply", "--filename=pod.json")
            stack.run("kubectl", "wait", "--for=condition=Ready", "pod/probe", "--timeout=60s")
            assert stack.run("kubectl", "exec", "probe", "--", "cat", "/sys/class/net/eth0/mtu") == "1400\n"
        finally:
            tunnel.terminate()


def test_name_servers_reach_every_node_and_cluster_dns_and_can_be_taken_away(stack, fleet, bastion):
    nodes = [fleet["controller-01"], fleet["compute-01"]]
    before = [host.run("cat", "/etc/resolv.conf") for host in nodes]
    only_here = ["--no-resolv", "--no-hosts", "--conf-file=/dev/null", "--host-record=intranet.example,192.0.2.77"]
    subprocess.run(["ip", "address", "add", "192.0.2.53/32", "dev", "lo"], check=True)
    place = ["--keep-in-foreground", "--pid-file=", "--bind-interfaces", "--listen-address=192.0.2.53"]
    with subprocess.Popen(["dnsmasq", *place, *only_here]) as server:
        try:
            stack.up("--skip-preview", network={"dnsServers": ["192.0.2.53"]})
            assert all("192.0.2.77" in host.run("getent", "hosts", "intranet.example") for host in nodes)
            ask = ["kubectl", "exec", "probe", "--", "sh", "-c", "nslookup -type=a intranet.example.; true"]
            until(lambda: "192.0.2.77" in kubehatch(stack, "tunnel", "--", *ask), "a pod to resolve it", seconds=45)
        finally:
            server.terminate()
            subprocess.run(["ip", "address", "delete", "192.0.2.53/32", "dev", "lo"], check=True)
    stack.up("--skip-preview", network={"dnsServers": None})
    assert [host.run("cat", "/etc/resolv.conf") for host in nodes] == before == [f"nameserver {SERVER}\n"] * 2


def test_a_windows_host_joins_through_the_bastion(stack):
    with windows_hosts.running(1) as members:
        stack.up("--skip-preview", workers={"win": windows_hosts.pool(members)})
        assert " Ready " in kubectl(stack, "get", "node", "win-01")


def test_plain_destroy_frees_the_hosts(stack, fleet):
    stack.destroy()
    assert not fleet["compute-01"].run("cat", "/etc/kubehatch/cluster", check=False)

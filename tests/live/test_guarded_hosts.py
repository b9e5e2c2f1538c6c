"""A cluster on hosts that run firewalld, NetworkManager and chrony, as the Red Hat family does. These are Debian's."""

import socket

import pytest

from tests.lab import hosts, remote, settings
from tests.lab.layout import SERVER
from tests.live import probes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def nodes():
    template = remote.server_template()
    with remote.running(hosts.Host("controller-01", 11, template), hosts.Host("compute-01", 101, template)) as both:
        for host in both:
            host.run("systemctl", "start", "firewalld", "NetworkManager")
        yield both


@pytest.fixture(scope="module")
def stack(new_stack, nodes):
    servers = {"dnsServers": [SERVER, "192.0.2.2"], "timeServers": ["192.0.2.123"]}
    stack = new_stack(settings.for_containers(nodes[:1], nodes[1:], network=servers))
    stack.up("--skip-preview")
    return stack


def test_pods_services_and_logs_cross_the_firewalls(stack, nodes):
    probes.run(stack, *probes.web(node="compute-01", node_port=30080), probes.pod("asker", "controller-01"))
    probes.await_output(stack, "web-", "exec", "asker", "--", "wget", "-qO-", "http://web", seconds=30)
    assert stack.kubectl("logs", "asker") == "alive\n"
    [address] = (pod["status"]["podIP"] for pod in stack.get("pods", "--selector=app=web")["items"])
    for place in (address, f"{nodes[1].address}:30080"):
        assert nodes[0].run("curl", "--silent", "--max-time", "5", place).startswith("web-")


@pytest.mark.usefixtures("stack")
def test_the_firewall_still_keeps_the_kubelet_from_outside_the_segment(nodes):
    with pytest.raises(OSError, match="No route to host"):
        socket.create_connection((nodes[0].address, 10250), 5, source_address=(SERVER, 0))
    socket.create_connection((nodes[0].address, 6443), 5, source_address=(SERVER, 0)).close()


@pytest.mark.usefixtures("stack")
def test_network_manager_leaves_the_pod_bridge_alone_and_it_and_chrony_take_the_sites_servers(nodes):
    for host in nodes:
        assert "cni0:unmanaged" in host.run("nmcli", "--terse", "--fields=DEVICE,STATE", "device")
        assert "nameserver 192.0.2.2" in host.run("cat", "/etc/resolv.conf")
        sources = [line for line in host.run("chronyd", "-p").splitlines() if line.startswith(("server", "pool"))]
        assert sources == ["server 192.0.2.123 iburst"]

"""haproxy's settings for `publish`. Only ports, addresses and nodes' names go into them."""

from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address

from ..spec import API_PORT, Plan

_DEFAULTS = """\
global
  maxconn 4000
  user haproxy
defaults
  mode tcp
  option redispatch 1
  option tcpka
  retries 5
  timeout connect 3s
  timeout client 4h
  timeout server 4h
"""


def haproxy(plan: Plan, hypervisor: str) -> str:
    publish, own = plan.spec.publish, plan.spec.hypervisors[hypervisor].publish_address or ""

    def listen(port: int, servers: Mapping[str, IPv4Address], target: int) -> Iterator[str]:
        yield f"listen port-{port}\n  bind {own}:{port}\n"
        for name, address in servers.items():
            yield f"  server {name} {address}:{target} check inter 2s rise 1\n"

    lines = [_DEFAULTS]
    if publish.api:
        # The virtual IP moves to an API server that is ready, which a check of the port cannot tell.
        planes = {node.name: node.address for node in plan.control_planes}
        lines += listen(publish.api, {"endpoint": plan.virtual_ip} if plan.virtual_ip else planes, API_PORT)
    nodes = {node.name: node.address for node in plan.members if node.os == "linux"}
    for port, address, target in publish.ingress:
        lines += listen(port, {"address": address} if address else nodes, target)
    return "".join(lines)

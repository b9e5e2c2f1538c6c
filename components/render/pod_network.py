"""The `routed` pod network: a bridge on each node, and a plain route to every other possible node."""

from functools import cache
from ipaddress import IPv4Address, IPv4Network

from ..spec import Node, addresses
from .documents import Document


@cache
def routes(cidr: IPv4Network, pod_cidr: IPv4Network) -> tuple[tuple[IPv4Network, IPv4Address], ...]:
    """Every pod subnet and the address that owns it, used or not, so that a new node touches no other."""
    return tuple((addresses.pod_subnet(address, cidr, pod_cidr), address) for address in cidr.hosts())


@cache
def route_table(cidr: IPv4Network, pod_cidr: IPv4Network) -> str:
    return "".join(f"{subnet} {address}\n" for subnet, address in routes(cidr, pod_cidr))


def bridge_configuration(node: Node, mtu: int | None = None) -> Document:
    bridge = {
        "type": "bridge",
        "bridge": "cni0",
        "isDefaultGateway": True,
        "hairpinMode": True,
        # The plugin's own masquerading would also hide a pod's address from pods on other nodes.
        "ipMasq": False,
        "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "ranges": [[{"subnet": str(node.pod_subnet)}]]},
    }
    port_map = {"type": "portmap", "capabilities": {"portMappings": True}}
    return {"cniVersion": "1.0.0", "name": "routed", "plugins": [bridge | ({"mtu": mtu} if mtu else {}), port_map]}

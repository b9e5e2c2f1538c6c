"""Which hypervisor each VM runs on, and the way over SSH to each hypervisor and each node."""

import zlib
from collections.abc import Sequence
from ipaddress import IPv4Address
from typing import NamedTuple

from . import addresses
from .hypervisors import Bastion, Hypervisor
from .pools import Pool, Vm, Workers
from .settings import ClusterSpec

LABELS = ("topology.kubehatch.io/hypervisor", "topology.kubernetes.io/zone")
"""The scheduler spreads a Deployment's pods over zones by itself."""
ETHERNET_MTU, VXLAN_OVERHEAD = 1500, 50


class Hop(NamedTuple):
    key: str
    """Where its settings are: `bastion` or `hypervisors.NAME`."""
    address: str
    port: int
    user: str
    host_key: str | None
    key_file: str | None

    @property
    def name(self) -> str:
        return self.key.removeprefix("hypervisors.")


type Way = tuple[Hop, ...]
"""The SSH servers to go through, from the workstation outwards."""


class Station(NamedTuple):
    """A hypervisor, as the plan uses it."""

    name: str
    uri: str
    way: Way
    """It ends with the hypervisor itself, and is empty for this machine."""
    bridge: str | None
    gateway: IPv4Address
    """The router of its VMs: itself, unless they are on a bridge."""


def has_vxlan(spec: ClusterSpec) -> bool:
    return len(spec.hypervisors) > 1 and not spec.network.bridge


def stations(spec: ClusterSpec) -> dict[str, Station]:
    """Hypervisors for which no gateway address is left are left out."""
    network, declared = spec.network, spec.hypervisors
    if network.bridge:
        gateways = dict.fromkeys(declared, network.gateway or network.cidr[addresses.GATEWAY])
    else:
        gateways = {name: settings.gateway for name, settings in declared.items() if settings.gateway}
        free = [network.cidr[offset] for offset in range(addresses.GATEWAY, addresses.ENDPOINT)]
        # Reserved ones come last, so that adding one leaves the others' addresses alone.
        others = sorted(declared.keys() - gateways.keys(), key=lambda name: (declared[name].reserved, name))
        gateways |= zip(others, [address for address in free if address not in gateways.values()], strict=False)
    return {
        name: Station(name, own.uri, _way_to(spec, name), network.bridge and (own.bridge or network.bridge), gateway)
        for name, gateway in sorted(gateways.items())
        for own in [declared[name]]
    }


def hypervisor_of(spec: ClusterSpec, pool_key: str, pool: Pool, position: int, own: Vm) -> str:
    """A pool goes round its hypervisors in turn, so its VMs are as far apart as they can be, and growth moves none."""
    if own.hypervisor:
        return own.hypervisor
    if pool.hypervisors:
        return pool.hypervisors[position % len(pool.hypervisors)]
    shared = sorted(name for name, settings in spec.hypervisors.items() if not settings.reserved)
    # Otherwise every pool of one would land on the first hypervisor.
    start = zlib.crc32(pool_key.encode()) if isinstance(pool, Workers) else 0
    return shared[(start + position) % len(shared)]


def way_to_node(spec: ClusterSpec, own: Station | None, in_use: Sequence[Station]) -> Way:
    """Only a hypervisor can reach what is behind its NAT, and each of them can reach all of it."""
    if spec.network.bridge or not in_use:
        return _bastion(spec)
    return (own or in_use[0]).way if all(station.way for station in in_use) else ()


def _way_to(spec: ClusterSpec, name: str) -> Way:
    settings = spec.hypervisors[name]
    return (*_bastion(spec), _hop(spec, f"hypervisors.{name}", settings)) if settings.address else ()


def _bastion(spec: ClusterSpec) -> Way:
    return (_hop(spec, "bastion", spec.bastion),) if spec.bastion else ()


def _hop(spec: ClusterSpec, key: str, server: Bastion | Hypervisor) -> Hop:
    ssh = server.ssh.over(spec.ssh)
    return Hop(key, str(server.address), ssh.port or 22, ssh.user or "root", server.host_key, ssh.key)

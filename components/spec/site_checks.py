"""Rules for hypervisors, for the segment that they share, and for VMs' extra NICs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import IPv4Address
from itertools import combinations
from urllib.parse import urlsplit

from . import placement
from .errors import Problem
from .hypervisors import SYSTEM_DAEMON, Hypervisor
from .plan import Node, Plan, VmShape
from .pools import Pool
from .settings import ClusterSpec

_FOR_NAT = "is for VMs behind a hypervisor's NAT"


def vxlan_address(hypervisor: Hypervisor) -> IPv4Address | None:
    with suppress(ValueError):
        return hypervisor.vxlan_address or IPv4Address(hypervisor.address)
    return None


def of_placement(spec: ClusterSpec, pools: Mapping[str, Pool]) -> Iterator[Problem]:
    """What must hold before any VM can be placed."""
    for key, pool in pools.items():
        pins = [(f"{key}.hypervisors", name) for name in pool.hypervisors]
        pins += [(f"{key}.nodes.{node}.hypervisor", vm.hypervisor) for node, vm in pool.nodes.items() if vm.hypervisor]
        for where, name in pins:
            if name not in spec.hypervisors:
                yield Problem(where, f"{name} is not one of the hypervisors ({', '.join(sorted(spec.hypervisors))})")
    if all(settings.reserved for settings in spec.hypervisors.values()):
        yield Problem("hypervisors", "are all reserved; one must take the VMs that are not pinned")
    for name in sorted(spec.hypervisors.keys() - placement.stations(spec).keys()):
        cause = "is needed, since addresses 1 to 9 are taken; choose a free one in network.cidr"
        yield Problem(f"hypervisors.{name}.gateway", cause)


def of_plan(plan: Plan) -> Iterator[Problem]:
    spec, places = plan.spec, dict[object, str]()
    for name, station in placement.stations(spec).items():
        yield from _of_hypervisor(spec, f"hypervisors.{name}", spec.hypervisors[name])
        place = (station.way[-1].address, station.way[-1].port) if station.way else None
        if (first := places.setdefault(place, name)) != name:
            yield Problem(f"hypervisors.{name}.address", f"{name} and {first} are one machine; give each its address")
    if spec.network.gateway and not spec.network.bridge:
        yield Problem("network.gateway", "is the router of network.bridge; behind NAT, the hypervisor is the router")
    if spec.network.bridge and not plan.vms:
        yield Problem("network.bridge", "is for VMs, and there are none")
    if spec.bastion and not any(plan.ways) and not any(settings.address for settings in spec.hypervisors.values()):
        yield Problem("bastion", "leads nowhere, since the VMs are behind this machine's own NAT")
    if spec.publish.ports and (spec.network.bridge or not plan.vms):
        yield Problem("publish", f"{_FOR_NAT}; these nodes are reached at their own addresses")
    for port, count in Counter(spec.publish.ports).items():
        if count > 1:
            yield Problem("publish", f"has the port {port} twice")
    for forward in spec.publish.ingress:
        if forward.address and forward.address not in spec.network.cidr:
            yield Problem("publish.ingress", f"{forward.address} is outside network.cidr, {spec.network.cidr}")
    for node in plan.nodes:
        if node.vm and node.vm.extra_nics:
            yield from _of_nics(plan, node, node.vm)


def _of_hypervisor(spec: ClusterSpec, key: str, own: Hypervisor) -> Iterator[Problem]:
    uri, network = urlsplit(own.uri), spec.network
    if uri.scheme not in ("qemu", "qemu+unix") or uri.netloc or uri.path != "/system":
        cause = f"must be the system daemon, {SYSTEM_DAEMON}; for another machine's, set {key}.address"
        yield Problem(f"{key}.uri", cause)
    elif own.address and own.uri != SYSTEM_DAEMON:
        yield Problem(f"{key}.uri", f"must be {SYSTEM_DAEMON} on a hypervisor that is reached over SSH")
    idle = {
        "hostKey": own.host_key and not own.address and "is for SSH; set the hypervisor's address",
        "ssh": own.ssh.model_dump(exclude_none=True) and not own.address and "is for SSH; set the hypervisor's address",
        "bridge": own.bridge and not network.bridge and "overrides network.bridge, which is not set",
        "gateway": own.gateway and network.bridge and f"{_FOR_NAT}; a bridge's router is network.gateway",
        "vxlanAddress": own.vxlan_address and network.bridge and "is for the VXLAN, which network.bridge replaces",
        "publishAddress": own.publish_address and not spec.publish.ports and "is for `publish`, which is not set",
    }
    yield from (Problem(f"{key}.{name}", cause) for name, cause in idle.items() if isinstance(cause, str))
    if placement.has_vxlan(spec):
        if not (address := vxlan_address(own)):
            cause = "is needed: the IPv4 address at which the other hypervisors reach this one. Or set network.bridge"
            yield Problem(f"{key}.vxlanAddress", cause)
        elif address.is_loopback or any(address in used for used in (network.cidr, network.pod_cidr)):
            yield Problem(f"{key}.vxlanAddress", f"{address} must be outside loopback and the cluster's own ranges")


def _of_nics(plan: Plan, node: Node, vm: VmShape) -> Iterator[Problem]:
    key, network = f"{node.pool}.extraNics", plan.spec.network
    if node.os != "linux":
        yield Problem(key, "is for Linux VMs")
    ranges = {"network.cidr": network.cidr, "network.podCidr": network.pod_cidr}
    ranges["network.serviceCidr"] = network.service_cidr
    for name, nic in vm.extra_nics.items():
        if name in ("lo", "eth0", "cni0", "primary"):
            yield Problem(f"{key}.{name}", "is the name of another interface of the guest")
        if nic.cidr:
            if nic.cidr.prefixlen > network.cidr.prefixlen:
                yield Problem(f"{key}.{name}.cidr", f"must be as large as network.cidr, a /{network.cidr.prefixlen}")
            for other, used in ranges.items():
                if used.overlaps(nic.cidr):
                    yield Problem(f"{key}.{name}.cidr", f"{nic.cidr} overlaps {other}, {used}")
            ranges[f"the NIC {name}"] = nic.cidr
    for one, other in combinations(vm.extra_nics, 2):
        if node.mac_of(one) == node.mac_of(other):
            yield Problem(f"{key}.{other}", f"would have the MAC address of {one}; choose another name")

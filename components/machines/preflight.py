"""What a hypervisor must offer before anything is made on it, each lack with its fix."""

import json
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv4Network, ip_network
from itertools import compress
from typing import NamedTuple

from ..operations.hypervisors import needs_wiring, virsh_on
from ..spec import Node, Plan, Problem, placement
from ..spec.site_changes import pin
from ..spec.site_checks import vxlan_address
from ..transport import StepFailed
from ..transport.programs import Programs
from ..transport.virsh import Virsh

_PACKAGES = frozendict(
    virsh="libvirt-clients (Fedora: libvirt-client)",
    xsltproc="xsltproc (Fedora: libxslt)",
    ip="iproute2 (Fedora: iproute)",
    nft="nftables",
    ping="iputils-ping (Fedora: iputils)",
    haproxy="haproxy",
)


class Needs(NamedTuple):
    """What an edit can ask of a hypervisor that is in use already."""

    root: bool
    tools: tuple[str, ...]
    bridges: frozenset[str]
    networks: frozenset[str]
    vxlan_address: IPv4Address | None


def needs(plan: Plan, name: str) -> Needs:
    nics = [nic for node in plan.vms if node.vm and node.vm.hypervisor == name for nic in node.vm.extra_nics.values()]
    has_peers = placement.has_vxlan(plan.spec) and len(plan.stations) > 1
    return Needs(
        root=needs_wiring(plan),
        tools=("ip", *["nft", "ping"] * has_peers, *["haproxy"] * bool(plan.spec.publish.ports)),
        bridges=frozenset(filter(None, [plan.stations[name].bridge, *(nic.bridge for nic in nics)])),
        networks=frozenset(nic.network for nic in nics if nic.network),
        vxlan_address=vxlan_address(plan.spec.hypervisors[name]) if has_peers else None,
    )


def missing_tools() -> Iterator[Problem]:
    """The workstation's own. The libvirt provider runs it."""
    if not shutil.which("xsltproc"):
        yield Problem("hypervisors", f"xsltproc is not on PATH; install {_PACKAGES['xsltproc']}")


def unusable(name: str, failure: StepFailed) -> Problem:
    if failure.step == "connect":
        return Problem("bastion" if failure.node != name else f"hypervisors.{name}.address", failure.cause)
    if "virsh: not found" in failure.cause:
        return Problem(f"hypervisors.{name}.uri", f"virsh is not on its PATH; install {_PACKAGES['virsh']}")
    fix = "start libvirtd, and join its group: `sudo usermod -aG libvirt $USER`, then log in again"
    return Problem(f"hypervisors.{name}.uri", f"{failure.cause}; {fix}")


def problems_of(plan: Plan, name: str, own_network: str | None = None) -> Iterator[Problem]:
    try:
        capabilities = (virsh := virsh_on(plan.stations[name])).xml("capabilities")
    except StepFailed as failure:
        yield unusable(name, failure)
        return
    kinds = {domain.get("type") for domain in capabilities.iterfind("guest/arch[@name='x86_64']/domain")}
    if not kinds:
        yield Problem(f"hypervisors.{name}", "has no QEMU for x86_64; install qemu-system-x86 (Fedora: qemu-kvm)")
    elif not plan.spec.emulation and not ("kvm" in kinds and _cpu_can_virtualise(virsh.host)):
        fix = "turn on VT-x or AMD-V in its firmware, or run `pulumi config set emulation true` and expect slow VMs"
        yield Problem("emulation", f"the hypervisor {name} has no hardware virtualisation; {fix}")
    yield from (unmet := list(unmet_needs(plan, name)))
    if not plan.spec.network.bridge and not unmet:
        yield from overlaps(plan, _ranges_in_use(virsh, own_network))


def unmet_needs(plan: Plan, name: str) -> Iterator[Problem]:
    key, virsh, wanted = f"hypervisors.{name}", virsh_on(plan.stations[name]), needs(plan, name)
    host = virsh.host
    if missing := [tool for tool in wanted.tools if not _succeeds(host, "sh", "-c", 'command -v "$0"', tool)]:
        yield from (Problem(key, f"{tool} is not on its PATH; install {_PACKAGES[tool]}") for tool in missing)
        return
    if wanted.root and host("id", "-u").strip() != "0" and not _succeeds(host, "sudo", "-n", "true"):
        yield Problem(key, "a VXLAN and published ports need root on it; let the user run sudo with no password")
    if wanted.bridges:
        bridges = {link.get("ifname") for link in json.loads(host("ip", "-json", "link", "show", "type", "bridge"))}
        for bridge in sorted(wanted.bridges - bridges):
            yield Problem(key, f"has no bridge {bridge}; it has {', '.join(sorted(filter(None, bridges))) or 'none'}")
    if wanted.networks:
        for network in sorted(wanted.networks - set(map(str.strip, virsh("net-list", "--name").splitlines()))):
            yield Problem(key, f"has no active libvirt network {network}")
    if wanted.vxlan_address:
        if (room := vxlan_room(plan, name)) is None:
            yield Problem(f"{key}.vxlanAddress", f"no interface of {name} has {wanted.vxlan_address}")
        elif room < (plan.mtu or 0) and not plan.spec.network.mtu:
            yield Problem("network.mtu", f"a VXLAN from {name} has room for only {room}: {pin('network.mtu', room)}")


def vxlan_room(plan: Plan, name: str) -> int | None:
    """The largest MTU that the hypervisor's link carries whole."""
    address = str(vxlan_address(plan.spec.hypervisors[name]))
    for link in json.loads(virsh_on(plan.stations[name]).host("ip", "-json", "-4", "address")):
        if any(entry.get("local") == address for entry in link.get("addr_info", ())):
            return int(link["mtu"]) - placement.VXLAN_OVERHEAD
    return None


def taken_addresses(plan: Plan, name: str, nodes: Sequence[Node]) -> Iterator[Problem]:
    """On the user's bridge, a new VM would take its address from whichever machine has it."""
    host = virsh_on(plan.stations[name]).host
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda node: _succeeds(host, "ping", "-n", "-c1", "-W1", str(node.address)), nodes)
    for node in compress(nodes, answers):
        yield Problem(
            f"{node.key}.address", f"another machine answers at {node.address}; pin {node.name} to a free one"
        )


def _succeeds(host: Programs, *argv: str) -> bool:
    try:
        host(*argv)
    except StepFailed:
        return False
    return True


def overlaps(plan: Plan, in_use: dict[IPv4Network, str]) -> Iterator[Problem]:
    network = plan.spec.network
    if clash := next((used for used in in_use if used.overlaps(network.cidr)), None):
        taken = [*in_use, network.pod_cidr, network.service_cidr]
        pools = ("10.213.0.0/16", "172.29.0.0/16", "192.168.128.0/17")
        candidates = (
            subnet for pool in pools for subnet in IPv4Network(pool).subnets(new_prefix=network.cidr.prefixlen)
        )
        free = next((subnet for subnet in candidates if not any(map(subnet.overlaps, taken))), None)
        fix = f"{free} is free: pulumi config set --path network.cidr {free}" if free else "choose another range"
        yield Problem("network.cidr", f"{network.cidr} overlaps {in_use[clash]}, {clash}; {fix}")


def _cpu_can_virtualise(host: Programs) -> bool:
    # In some nested set-ups /dev/kvm opens and libvirt offers kvm, yet a guest hangs.
    return _succeeds(host, "grep", "-qwE", "vmx|svm", "/proc/cpuinfo")


def _ranges_in_use(virsh: Virsh, own_network: str | None) -> dict[IPv4Network, str]:
    in_use: dict[IPv4Network, str] = {}
    own_bridges = set()
    for name in virsh("net-list", "--all", "--name").splitlines():
        definition = virsh.xml("net-dumpxml", name.strip())
        if name.strip() == own_network:
            own_bridges = {bridge.get("name") for bridge in definition.iterfind("bridge")}
            continue
        for ip in definition.iterfind("ip"):
            used = ip_network(f"{ip.get('address')}/{ip.get('prefix') or ip.get('netmask') or 24}", strict=False)
            if isinstance(used, IPv4Network):
                in_use[used] = f"the libvirt network {name.strip()}"
    routes = virsh.host("ip", "-json", "-4", "route")
    for route in json.loads(routes or "[]"):
        # A VPN may split its default route in two halves, which claim no range.
        if (
            route["dst"] != "default"
            and route.get("dev") not in own_bridges
            and (routed := IPv4Network(route["dst"])).prefixlen > 1
        ):
            in_use.setdefault(routed, f"the hypervisor's route through {route.get('dev', 'no device')}")
    return in_use

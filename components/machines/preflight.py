"""What a hypervisor must offer before anything is made on it, each lack with its fix."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from ipaddress import IPv4Network, ip_network
from pathlib import Path

from ..spec import Plan, Problem
from ..transport import StepFailed
from ..transport.virsh import Virsh

_TOOLS = frozendict(
    virsh="libvirt-clients (Fedora: libvirt-client)",
    xsltproc="xsltproc (Fedora: libxslt)",
    ip="iproute2 (Fedora: iproute)",
)


def missing_tools() -> Iterator[Problem]:
    for tool, package in _TOOLS.items():
        if not shutil.which(tool):
            yield Problem("hypervisors", f"{tool} is not on PATH; install {package}")


def problems_of(plan: Plan, name: str, own_network: str | None = None) -> Iterator[Problem]:
    virsh = Virsh(name, plan.spec.hypervisors[name].uri)
    try:
        capabilities = virsh.xml("capabilities")
    except StepFailed as failure:
        fix = "start libvirtd, and join its group: `sudo usermod -aG libvirt $USER`, then log in again"
        yield Problem(f"hypervisors.{name}.uri", f"{failure.cause}; {fix}")
        return
    kinds = {domain.get("type") for domain in capabilities.iterfind("guest/arch[@name='x86_64']/domain")}
    if not kinds:
        yield Problem(f"hypervisors.{name}", "has no QEMU for x86_64; install qemu-system-x86 (Fedora: qemu-kvm)")
    elif not plan.spec.emulation and not ("kvm" in kinds and _cpu_can_virtualise()):
        fix = "turn on VT-x or AMD-V in its firmware, or run `pulumi config set emulation true` and expect slow VMs"
        yield Problem("emulation", f"the hypervisor {name} has no hardware virtualisation; {fix}")
    yield from overlaps(plan, _ranges_in_use(virsh, own_network))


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


def _cpu_can_virtualise() -> bool:
    # In some nested set-ups /dev/kvm opens and libvirt offers kvm, yet a guest hangs.
    return bool({"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()))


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
    routes = subprocess.run(["ip", "-json", "-4", "route"], capture_output=True, check=True).stdout
    for route in json.loads(routes or "[]"):
        # A VPN may split its default route in two halves, which claim no range.
        if (
            route["dst"] != "default"
            and route.get("dev") not in own_bridges
            and (routed := IPv4Network(route["dst"])).prefixlen > 1
        ):
            in_use.setdefault(routed, f"the hypervisor's route through {route.get('dev', 'no device')}")
    return in_use

"""What kubehatch sets up on a hypervisor beside libvirt's own objects: its end of the VXLAN, and published ports."""

import json
from collections.abc import Mapping
from dataclasses import replace
from ipaddress import IPv4Address
from itertools import permutations

from ..render import published_ports
from ..spec import Plan, libvirt_names, placement
from ..spec.placement import Hop, Station
from ..spec.site_checks import vxlan_address
from ..transport import NotYet, Step, StepFailed, wait_until
from ..transport.programs import Programs
from ..transport.virsh import Virsh
lazy from .logins import jump_target

_IP_AND_ICMP = 28


def virsh_on(station: Station, blamed: str | None = None) -> Virsh:
    return Virsh(Programs(blamed or station.name, jump_target(station.way) if station.way else None), station.uri)


def dump(station: Station) -> str:
    """For a resource's state, which must reach a hypervisor that has left the settings."""
    return json.dumps(station, default=str)


def load(text: str) -> Station:
    name, uri, way, bridge, gateway = json.loads(text)
    return Station(name, uri, tuple(Hop(*hop) for hop in way), bridge, IPv4Address(gateway))


def needs_wiring(plan: Plan) -> bool:
    return bool(plan.spec.publish.ports) or (placement.has_vxlan(plan.spec) and len(plan.stations) > 1)


def wiring(plan: Plan, name: str, cluster_id: str, bridge: str) -> dict[str, str]:
    """What `scripts/linux/hypervisor.sh` installs, by each file's name."""
    hypervisors = plan.spec.hypervisors
    peers = [str(vxlan_address(hypervisors[other])) for other in plan.stations if other != name]
    values = {
        "NODE": name,
        "BRIDGE": bridge,
        "DEVICE": f"kh-{cluster_id}",
        "VNI": str(int(cluster_id[:6], 16) or 1),
        "LOCAL": str(vxlan_address(hypervisors[name])) if peers else "",
        "MTU": str(plan.mtu or placement.ETHERNET_MTU),
    }
    lists = {"PEERS": peers, "PORTS": map(str, plan.spec.publish.ports)}
    files = {f"values/{key}": value for key, value in values.items()}
    files |= {f"lists/{key}": "".join(f"{item}\0" for item in items) for key, items in lists.items()}
    return files | ({"haproxy.cfg": published_ports.haproxy(plan, name)} if plan.spec.publish.ports else {})


def wire(station: Station, cluster_id: str, files: Mapping[str, str]) -> str:
    """With no files, all is taken away again. Returns the script's warnings."""
    step = Step("hypervisor", {"SITE": libvirt_names.site(cluster_id)}, deadline=100)
    return virsh_on(station).host.as_root(replace(step, files={f"/{name}": text for name, text in files.items()}))


def await_vxlan(plan: Plan) -> None:
    """Each hypervisor pings each other one across it, with a frame of the full size."""
    size = (plan.mtu or placement.ETHERNET_MTU) - _IP_AND_ICMP
    for near, far in permutations(plan.stations.values(), 2):

        def crosses(near: Station = near, far: Station = far) -> None:
            try:
                virsh_on(near).host("ping", "-n", "-c1", "-W1", f"-s{size}", str(far.gateway))
            except StepFailed as failure:
                ends = " and ".join(str(vxlan_address(plan.spec.hypervisors[end.name])) for end in (near, far))
                fix = f"let UDP port 4789 pass between {ends}, in packets of {size + _IP_AND_ICMP + 50} bytes"
                raise NotYet(f"{far.name} does not answer across the VXLAN ({failure.cause}); {fix}") from None

        wait_until(near.name, "check the VXLAN", 20, crosses)

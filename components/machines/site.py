"""A host for every node of the plan."""

from dataclasses import dataclass, field

import pulumi
from pulumi import Output

from ..dynamic import Basis, options
from .login import Login
lazy from .hypervisor import IdleHypervisor
lazy from .machine import Machine
lazy from .network import Network
lazy from .tunnel import Tunnels
lazy from .wiring import Vxlan


@dataclass(frozen=True)
class Site:
    logins: dict[str, Login] = field(default_factory=dict)
    built: dict[str, tuple[str, Output[str]]] = field(default_factory=dict)
    """By key: what the plan wants of a network or a VM, and what it was made with."""


def provide_hosts(basis: Basis, opts: pulumi.ResourceOptions) -> Site:
    """A stack of existing hosts alone never loads the libvirt provider."""
    site, plan = Site(), basis.plan
    is_remote = plan.ways or any(settings.address for settings in plan.spec.hypervisors.values())
    tunnel = [Tunnels(basis, opts).tunnel] if is_remote else []
    networks: dict[str, Network] = {}
    for name in plan.stations:
        networks[name] = network = Network(basis, name, opts, after=tunnel, first=next(iter(networks.values()), None))
        if network.built_cidr is not None:
            site.built["network.cidr"] = (str(plan.spec.network.cidr), network.built_cidr)
    ends = [network.wiring for network in networks.values() if network.wiring]
    # A hypervisor's check refuses a VM's move, which the engine would begin before Rollout could refuse it.
    ready: list[pulumi.Resource] = [*(network.checked for network in networks.values()), *ends]
    idle = sorted(plan.spec.hypervisors.keys() - networks.keys()) if networks else []
    ready += (IdleHypervisor(basis, name, opts).checked for name in idle)
    if len(ends) > 1:
        ready.append(Vxlan(basis, ends, pulumi.ResourceOptions(parent=next(iter(networks.values())))))
    for node in plan.nodes:
        if node.vm:
            machine = Machine(basis, node, networks[node.vm.hypervisor], opts, after=ready)
            site.logins[node.name], site.built[node.key] = machine.login, (machine.wanted, machine.built)
        else:
            site.logins[node.name] = Login(basis, node, options(opts, depends_on=tunnel))
    return site

"""A host for every node of the plan."""

from dataclasses import dataclass, field

import pulumi
from pulumi import Output

from ..dynamic import Basis
from .login import Login
lazy from .machine import Machine
lazy from .network import Network


@dataclass(frozen=True)
class Site:
    logins: dict[str, Login] = field(default_factory=dict)
    built: dict[str, tuple[str, Output[str]]] = field(default_factory=dict)
    """By key: what the plan wants of a network or a VM, and what it was made with."""


def provide_hosts(basis: Basis, opts: pulumi.ResourceOptions) -> Site:
    """A stack of existing hosts alone never loads the libvirt provider."""
    site, plan = Site(), basis.plan
    networks = {
        name: Network(basis, name, opts) for name in sorted({node.vm.hypervisor for node in plan.nodes if node.vm})
    }
    for network in networks.values():
        site.built["network.cidr"] = (str(plan.spec.network.cidr), network.built_cidr)
    for node in plan.nodes:
        if node.vm:
            machine = Machine(basis, node, networks[node.vm.hypervisor], opts)
            site.logins[node.name], site.built[node.key] = machine.login, (machine.wanted, machine.built)
        else:
            site.logins[node.name] = Login(basis, node, opts)
    return site

"""The tunnels that other providers need, for as long as the engine runs."""

from contextlib import ExitStack
from pathlib import Path

import pulumi
from pulumi import Output
from pulumi.dynamic import CheckResult, CreateResult, Resource

from ..dynamic import Basis, Props, Provider
from ..operations import tunnels

_open = ExitStack()
"""The program ends before the engine's deletes. The process of the dynamic providers ends with the engine."""


class TunnelProvider(Provider):
    def check(self, _olds: Props, news: Props) -> CheckResult:
        """It runs in every preview and `up`, whether or not anything has changed."""
        # A hypervisor that has left the settings must still be reached, for its VMs to be deleted.
        news["libvirt"] = _olds.get("libvirt", {}) | news["libvirt"]
        # At a first preview the ports are not known, and nothing would use them.
        ports = news["segment"] if isinstance(news["segment"], dict) else {}
        _open.enter_context(tunnels.opened(news["libvirt"] | ports, Path(), print))
        return CheckResult(news, [])

    def create(self, props: Props) -> CreateResult:
        return CreateResult("tunnel", {})


class Tunnel(Resource, module="kubehatch", name="Tunnel"):
    """`kubehatch` reads its inputs from the state, for a refresh, a destroy and `kubehatch tunnel`."""

    def __init__(self, basis: Basis, opts: pulumi.ResourceOptions | None = None) -> None:
        props = {
            "libvirt": Output.secret(tunnels.to_libvirt(basis.plan, pulumi.get_stack())),
            "segment": basis.with_keys(lambda keys: tunnels.to_segment(basis.plan, keys.cluster_id)),
        }
        super().__init__(TunnelProvider(), f"{basis.name}-tunnel", props, opts)


class Tunnels(pulumi.ComponentResource):
    """Its type puts the tunnel among the machines, for a run that targets those."""

    def __init__(self, basis: Basis, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("kubehatch:machines:Tunnels", basis.name, None, opts)
        self.tunnel = Tunnel(basis, pulumi.ResourceOptions(parent=self))
        self.register_outputs({})

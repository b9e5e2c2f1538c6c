"""The VXLAN between hypervisors, and the ports that they publish."""

import json
from collections.abc import Sequence
from contextlib import suppress

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, plan_of
from ..operations import hypervisors
from ..transport import StepFailed, Unreachable


def _wire(props: Props, files: str) -> None:
    print(hypervisors.wire(hypervisors.load(props["station"]), props["cluster"], json.loads(files)), end="")


def _change(props: Props, before: str) -> None:
    """After a failure the state still says what was there before, so that is put back."""
    try:
        _wire(props, props["files"])
    except StepFailed:
        with suppress(StepFailed):
            _wire(props, before)
        raise


class WiringProvider(Provider):
    watched = ("station", "network", "files")

    def create(self, props: Props) -> CreateResult:
        _change(props, "{}")
        return CreateResult("wiring", props)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        _change(_news, _olds["files"])
        return UpdateResult(_news)

    def delete(self, _id: str, _props: Props) -> None:
        try:
            _wire(_props, "{}")
        except Unreachable as failure:
            print(f"warning: {failure}; its VXLAN and its published ports were not removed")


class Wiring(Resource, module="kubehatch", name="Wiring"):
    """What one hypervisor has beside its libvirt network. A network that is made anew is wired anew."""

    files: Output[str]
    network: Output[str]

    def __init__(
        self, basis: Basis, name: str, network: Output[str], bridge: Output[str], opts: pulumi.ResourceOptions
    ) -> None:
        files = Output.all(basis.cluster_id, bridge).apply(lambda known: hypervisors.wiring(basis.plan, name, *known))
        props = {
            "station": Output.secret(hypervisors.dump(basis.plan.stations[name])),
            "cluster": basis.cluster_id,
            "network": network,
            "files": files.apply(json.dumps),
        }
        super().__init__(WiringProvider(), f"{basis.name}-{name}-wiring", props, opts)


class VxlanProvider(Provider):
    watched = ("ends",)

    def create(self, props: Props) -> CreateResult:
        hypervisors.await_vxlan(plan_of(props))
        return CreateResult("vxlan", {"ends": props["ends"]})

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(self.create(_news).outs)


class Vxlan(Resource, module="kubehatch", name="Vxlan"):
    """Proof that frames cross between every two hypervisors, before any VM relies on that."""

    def __init__(self, basis: Basis, ends: Sequence[Wiring], opts: pulumi.ResourceOptions) -> None:
        props = {"settings": basis.packed_inputs["settings"], "ends": [[end.network, end.files] for end in ends]}
        super().__init__(VxlanProvider(), f"{basis.name}-vxlan", props, opts)

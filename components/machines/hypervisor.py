"""The checks before a hypervisor is first used, and the sweep before its pool is deleted."""

from collections.abc import Iterator

import pulumi
from pulumi import Output
from pulumi.dynamic import CheckFailure, CheckResult, CreateResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, plan_of
from ..operations import hypervisors
from ..spec import Plan, Problem, libvirt_names, site_changes
from ..spec.changes import refusals
from ..transport import StepFailed, Unreachable
from ..transport.programs import Programs
from ..transport.virsh import Virsh
from . import preflight


class HypervisorProvider(Provider):
    watched = ("idle",)

    def check(self, _olds: Props, news: Props) -> CheckResult:
        name, plan = news["hypervisor"], plan_of(news)
        old = plan_of(_olds) if "hypervisor" in _olds else None
        problems = list(preflight.missing_tools()) or (_moves(old, plan) if old else [])
        if not problems and name in plan.stations:
            # Once it is in use, the cluster's own network holds the range.
            if old and name in old.stations:
                problems = list(_of_edit(old, plan, name, news["cluster"]))
            else:
                problems = list(preflight.problems_of(plan, name))
        return CheckResult(news, [CheckFailure(problem.key, str(problem)) for problem in problems])

    def create(self, props: Props) -> CreateResult:
        name = props["hypervisor"]
        if props.get("idle"):
            return CreateResult(name, {"idle": True, "qemuAccount": ""})
        capabilities = hypervisors.virsh_on(plan_of(props).stations[name]).xml("capabilities")
        account = capabilities.findtext("host/secmodel[model='dac']/baselabel", "0:0").replace("+", "")
        return CreateResult(name, {"qemuAccount": account})

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(self.create(_news).outs)


def _moves(old: Plan, new: Plan) -> list[Problem]:
    """The engine answers a VM's new provider by making it anew, so Rollout's refusal would come too late."""
    moved = any(site_changes.has_moved(old, new, name) for name in new.by_name)
    return refusals(old, new) if moved or any(site_changes.of_site(old, new)) else []


def _of_edit(old: Plan, new: Plan, name: str, cluster_id: str) -> Iterator[Problem]:
    station, before = new.stations[name], old.stations[name]
    if station.way or before.way:
        # The provider would say only that it cannot connect, and would take any libvirt at a new address for the old.
        virsh, pool = hypervisors.virsh_on(station), libvirt_names.site(cluster_id)
        try:
            pools = virsh("pool-list", "--all", "--name").split()
        except StepFailed as failure:
            key, cause = preflight.unusable(name, failure)
            is_down = isinstance(failure, Unreachable)
            yield Problem(key, cause + f"; to go on without {name}, list its nodes under `absent`" * is_down)
            return
        if [hop.address for hop in station.way[-1:]] != [hop.address for hop in before.way[-1:]] and pool not in pools:
            yield Problem(f"hypervisors.{name}.address", f"leads to another machine: it has no storage pool {pool}")
            return
    if preflight.needs(old, name) != preflight.needs(new, name):
        yield from preflight.unmet_needs(new, name)


class Hypervisor(Resource, module="kubehatch", name="Hypervisor"):
    """Its `check` runs in plain `pulumi preview`, before the libvirt provider connects."""

    qemuAccount: Output[str]
    """The `UID:GID` as which QEMU runs."""

    def __init__(self, basis: Basis, hypervisor: str, opts: pulumi.ResourceOptions | None = None) -> None:
        own = {"hypervisor": hypervisor, "cluster": basis.cluster_id, "qemuAccount": None}
        idle = {} if hypervisor in basis.plan.stations else {"idle": True}
        props = {"settings": basis.packed_inputs["settings"]} | own | idle
        super().__init__(HypervisorProvider(), f"{basis.name}-{hypervisor}", props, opts)


class IdleHypervisor(pulumi.ComponentResource):
    """One with no VM is not contacted. It keeps its check, under the same URN: its last VM may be about to move."""

    def __init__(self, basis: Basis, hypervisor: str, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("kubehatch:machines:Network", f"{basis.name}-{hypervisor}", None, opts)
        self.checked = Hypervisor(basis, hypervisor, pulumi.ResourceOptions(parent=self))
        self.register_outputs({})


class SweepProvider(Provider):
    watched = ("station",)

    def create(self, props: Props) -> CreateResult:
        return CreateResult(props["pool"], props)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(_news)

    def delete(self, _id: str, _props: Props) -> None:
        virsh, pool = Virsh(Programs(_props["hypervisor"]), _props["uri"]), _props["pool"]
        if _props.get("station"):
            virsh = hypervisors.virsh_on(hypervisors.load(_props["station"]))
        running = virsh("list", "--name").split()
        for domain in virsh("list", "--all", "--name").split():
            if domain.startswith(f"{pool}-"):
                if domain in running:
                    virsh("destroy", domain)
                virsh("undefine", "--nvram", domain)
        if pool in virsh("pool-list", "--name").split():
            virsh("pool-refresh", pool)
            for line in virsh("vol-list", pool).splitlines():
                if libvirt_names.is_own_volume(volume := line.split()[0]):
                    virsh("vol-delete", "--pool", pool, volume)


class Sweep(Resource, module="kubehatch", name="Sweep"):
    """A VM that failed to start, or one made as Pulumi was killed, is in no state. This removes it at a destroy."""

    def __init__(
        self, basis: Basis, hypervisor: str, pool: Output[str], opts: pulumi.ResourceOptions | None = None
    ) -> None:
        station = basis.plan.stations[hypervisor]
        props = {"hypervisor": hypervisor, "uri": station.uri, "pool": pool}
        if station.way:
            props["station"] = Output.secret(hypervisors.dump(station))
        super().__init__(SweepProvider(), f"{basis.name}-{hypervisor}-sweep", props, opts)

"""The checks before a hypervisor is first used, and the sweep before its pool is deleted."""

import pulumi
from pulumi import Output
from pulumi.dynamic import CheckFailure, CheckResult, CreateResult, Resource

from ..dynamic import Basis, Props, Provider, plan_of
from ..spec import libvirt_names
from ..transport.virsh import Virsh
from .preflight import missing_tools, problems_of


class HypervisorProvider(Provider):
    def check(self, _olds: Props, news: Props) -> CheckResult:
        problems = list(missing_tools())
        # Once it is in use, the cluster's own network holds the range, and Rollout guards the settings.
        if not problems and "hypervisor" not in _olds:
            problems = list(problems_of(plan_of(news), news["hypervisor"]))
        return CheckResult(news, [CheckFailure(problem.key, str(problem)) for problem in problems])

    def create(self, props: Props) -> CreateResult:
        name = props["hypervisor"]
        capabilities = Virsh(name, plan_of(props).spec.hypervisors[name].uri).xml("capabilities")
        account = capabilities.findtext("host/secmodel[model='dac']/baselabel", "0:0").replace("+", "")
        return CreateResult(name, {"qemuAccount": account})


class Hypervisor(Resource, module="kubehatch", name="Hypervisor"):
    """Its `check` runs in plain `pulumi preview`, before the libvirt provider connects."""

    qemuAccount: Output[str]
    """The `UID:GID` as which QEMU runs."""

    def __init__(self, basis: Basis, hypervisor: str, opts: pulumi.ResourceOptions | None = None) -> None:
        props = {"settings": basis.packed_inputs["settings"], "hypervisor": hypervisor, "qemuAccount": None}
        super().__init__(HypervisorProvider(), f"{basis.name}-{hypervisor}", props, opts)


class SweepProvider(Provider):
    def create(self, props: Props) -> CreateResult:
        return CreateResult(props["pool"], props)

    def delete(self, _id: str, _props: Props) -> None:
        virsh, pool = Virsh(_props["hypervisor"], _props["uri"]), _props["pool"]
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
        props = {"hypervisor": hypervisor, "uri": basis.plan.spec.hypervisors[hypervisor].uri, "pool": pool}
        super().__init__(SweepProvider(), f"{basis.name}-{hypervisor}-sweep", props, opts)

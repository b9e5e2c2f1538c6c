"""What an edit does to where VMs run, and to the segment that they share."""

import re
import shlex
from collections.abc import Iterator

from .change_table import row_for
from .errors import Problem
from .placement import ETHERNET_MTU
from .plan import Plan

_BY_OUTCOME = re.compile(r"network\.(mtu|gateway)|hypervisors\.\*\.(uri|directory|reserved|bridge|gateway)")


def judges(pattern: str) -> bool:
    """Whether a setting's edit counts by what comes of it here. It may only pin what the cluster has already."""
    return bool(_BY_OUTCOME.fullmatch(pattern))


def pin(key: str, value: object) -> str:
    return shlex.join(["pulumi", "config", "set", "--path", key, str(value)])


def of_site(old: Plan, new: Plan) -> Iterator[Problem]:
    """The refusals that concern the cluster as a whole. Each that a line can mend ends with that line."""
    if old.spec.network.cidr != new.spec.network.cidr or old.spec.network.bridge != new.spec.network.bridge:
        return
    moved = [node.name for node in new.nodes if has_moved(old, new, node.name)]
    added = new.spec.hypervisors.keys() - old.spec.hypervisors.keys()
    # Beside one that is removed, a new hypervisor is an exchange, which no reservation mends.
    if moved and old.spec.hypervisors.keys() <= new.spec.hypervisors.keys():
        for name in sorted(name for name in added if not new.spec.hypervisors[name].reserved):
            key = f"hypervisors.{name}.reserved"
            cause = f"{name} would move {', '.join(moved[:3])}; let it take only what is pinned to it"
            yield Problem(key, f"{cause}: {pin(key, 'true')}")
    if (was := old.mtu or ETHERNET_MTU) != (now := new.mtu or ETHERNET_MTU):
        yield Problem("network.mtu", f"every node and pod has {was}, not {now}; keep it: {pin('network.mtu', was)}")
    for name in sorted(old.stations.keys() & new.stations.keys()):
        before, after, own = old.stations[name], new.stations[name], f"hypervisors.{name}"
        if before.gateway != after.gateway:
            key = "network.gateway" if after.bridge else f"{own}.gateway"
            yield Problem(key, f"its VMs' router is {before.gateway}; keep it: {pin(key, before.gateway)}")
        for field in ("uri", "directory"):
            if getattr(old.spec.hypervisors[name], field) != getattr(new.spec.hypervisors[name], field):
                yield Problem(f"{own}.{field}", f"cannot change: {row_for(f'hypervisors.*.{field}').reason}")
        if before.bridge != after.bridge:
            yield Problem(f"{own}.bridge", f"cannot change: {row_for('hypervisors.*.bridge').reason}")


def has_moved(old: Plan, new: Plan, name: str) -> bool:
    was, now = (plan.by_name[name].vm if name in plan.by_name else None for plan in (old, new))
    return bool(was and now and was.hypervisor != now.hypervisor)

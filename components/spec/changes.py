"""What going from one plan to another does to a cluster, node by node, and what is refused."""

from collections.abc import Iterator, Mapping, Set
from enum import StrEnum
from ipaddress import IPv4Address
from typing import NamedTuple

from . import site_changes
from .change_table import Effect, row_for
from .errors import Problem
from .keys import flatten, split_key
from .plan import Node, Plan, Role
from .pools import Etcd, Host
from .settings import ClusterSpec
from .site_changes import pin
from .values import format_size
from .versions import MINORS


class Action(StrEnum):
    JOIN = "join"
    LEAVE = "leave"
    UPGRADE = "upgrade"
    RECONFIGURE = "reconfigure"
    RESIZE = "resize"
    RELABEL = "relabel"
    UPDATE = "update"
    """A setting that touches no node."""
    REBUILD = "rebuild"
    REFUSE = "refuse"


class Change(NamedTuple):
    node: str | None
    """None for a change to the cluster as a whole."""
    action: Action
    reason: str
    key: str

    @property
    def refused(self) -> bool:
        return self.action in (Action.REBUILD, Action.REFUSE)


def changes(old: Plan | None, new: Plan | None) -> list[Change]:
    """None stands for no cluster: before the first `up`, or after a destroy."""
    before, after = (plan.by_name if plan else {} for plan in (old, new))
    found = [
        Change(name, Action.JOIN, f"joins at {node.address}", node.pool)
        for name, node in after.items()
        if name not in before
    ]
    found += [
        Change(name, Action.LEAVE, _farewell(node), node.pool) for name, node in before.items() if name not in after
    ]
    if old and new:
        found += [*_of_settings(old, new), *_of_versions(old, new), *_of_membership(old, new)]
        found += [Change(None, Action.REFUSE, cause, key) for key, cause in site_changes.of_site(old, new)]
        for name in before.keys() & after.keys():
            found += _of_node(before[name], after[name], old, new)
    elif old and old.spec.protect:
        found.append(Change(None, Action.REFUSE, "the cluster is protected; set it to false first", "protect"))
    order = {name: place for place, name in enumerate([None, *before, *(name for name in after if name not in before)])}
    return sorted(found, key=lambda change: order[change.node])


def refusals(old: Plan, new: Plan) -> list[Problem]:
    refused = [change for change in changes(old, new) if change.refused]
    # A refused range moves every node, which says nothing new.
    whole = [change for change in refused if not change.node]
    return [Problem(c.key, f"{c.node}: {c.reason}" if c.node else c.reason) for c in whole or refused]


def release_defaults() -> dict[str, str | list[str]]:
    """By pattern. A stack records them, so that a later release can tell a changed default from an edit."""
    return {leaf.pattern: leaf.value for leaf in flatten(ClusterSpec(etcd=Etcd(count=0))).values()}


def changed_defaults(old: Plan, new: Plan, explicit: Set[str], old_defaults: Mapping[str, object]) -> list[Problem]:
    before, defaults = flatten(old.spec), release_defaults()
    return [
        Problem(key, f"its default is now {leaf.value}, but the cluster has {was}; pin it: {pin(key, was)}")
        for key, leaf in flatten(new.spec).items()
        if key not in explicit
        and key in before
        and (was := before[key].value) == old_defaults.get(leaf.pattern) != defaults.get(leaf.pattern)
        and was != leaf.value
    ]


def _farewell(node: Node) -> str:
    return "is drained and removed: its disk is lost" if node.vm else "is drained, and its host is reset"


def _of_settings(old: Plan, new: Plan) -> Iterator[Change]:
    before, after = flatten(old.spec), flatten(new.spec)
    kept = [node for node in new.nodes if node.name in old.by_name]

    def rolled(whom: str, reason: str, key: str) -> list[Change]:
        return [Change(node.name, Action.RECONFIGURE, reason, key) for node in kept if _reaches(whom, node, new, key)]

    for key, leaf in (before | after).items():
        if key in before and key in after and before[key].value == after[key].value:
            continue
        row = row_for(leaf.pattern)
        if site_changes.judges(leaf.pattern):
            continue
        if row.effect is Effect.REFUSED:
            if old.vms or key not in ("network.bridge", "emulation"):
                yield Change(None, Action.REFUSE, f"cannot change: {row.reason}", key)
            elif key == "emulation":
                yield from rolled("servers", "its timers and etcd's change with the deadlines", key)
        elif key == "kubernetesVersion":
            yield from (Change(node.name, Action.UPGRADE, f"upgrades to {leaf.value}", key) for node in kept)
        elif row.effect is Effect.ROLLING and row.reaches != "node":
            yield from rolled(row.reaches, row.reason, key)
        elif (
            row.effect is Effect.IN_PLACE
            and key != "absent"
            and not key.startswith(("controlPlane", "workers", "etcd"))
        ):
            yield Change(None, Action.UPDATE, row.reason, key)


def _reaches(whom: str, node: Node, plan: Plan, key: str) -> bool:
    if whom == "patch":
        return node.takes_patch(split_key(key)[1])
    return {
        "all": True,
        "linux": node.os == "linux",
        "linux members": node.os == "linux" and node.role is not Role.ETCD,
        "servers": node.role is not Role.WORKER,
        "control planes": node.role is Role.CONTROL_PLANE,
        "etcd members": node in plan.etcd_members,
    }[whom]


def _of_versions(old: Plan, new: Plan) -> Iterator[Change]:
    was, now = old.spec.kubernetes_version, new.spec.kubernetes_version
    if now < was:
        yield Change(None, Action.REFUSE, f"Kubernetes cannot be downgraded from {was} to {now}", "kubernetesVersion")
    elif now.minor > was.minor + 1:
        reason = f"{was} to {now} skips a minor release; upgrade to 1.{was.minor + 1} first"
        yield Change(None, Action.REFUSE, reason, "kubernetesVersion")
    elif new.etcd_members and not 0 <= _etcd_minor(new) - _etcd_minor(old) <= 1:
        reason = f"etcd goes up one minor at a time, not from 3.{_etcd_minor(old)} to 3.{_etcd_minor(new)}"
        yield Change(None, Action.REFUSE, reason, "versions.etcd")


def _etcd_minor(plan: Plan) -> int:
    pinned = plan.spec.versions.etcd
    return pinned.minor if pinned else MINORS[plan.spec.kubernetes_version.minor].etcd


def _of_membership(old: Plan, new: Plan) -> Iterator[Change]:
    if (old.stacked_etcd, bool(old.etcd_nodes)) != (new.stacked_etcd, bool(new.etcd_nodes)):
        yield Change(
            None, Action.REFUSE, "etcd's data cannot move between control planes, its own nodes and yours", "etcd"
        )
    for key, before, after in (
        ("controlPlane", old.control_planes, new.control_planes),
        ("etcd", old.etcd_nodes, new.etcd_nodes),
    ):
        if before and after and not {node.name for node in before} & {node.name for node in after}:
            yield Change(
                None, Action.REFUSE, "keeps none of its nodes; add the new ones first, then remove the old", key
            )
    owners = {node.address: node for node in old.nodes if node.name not in new.by_name}
    for node in new.nodes:
        if (owner := owners.get(node.address)) and node.name not in old.by_name:
            reason = f"takes {node.address} while {owner.name} still has it; remove that node in an `up` of its own"
            yield Change(node.name, Action.REFUSE, reason, node.key)
    if new.spec.protect:
        for name in sorted(old.by_name.keys() & set(new.spec.absent)):
            yield Change(name, Action.REFUSE, "cannot be rebuilt while the cluster is protected", "protect")


def _of_node(old: Node, new: Node, old_plan: Plan, new_plan: Plan) -> Iterator[Change]:
    def rebuild(key: str, what: str, was: object = None) -> Change:
        keep = f", or keep it as it is: {pin(key, was)}" if was else ""
        reason = f"{what}, so it must be rebuilt and its disk is lost. Run `kubehatch replace {new.name}`{keep}"
        return Change(new.name, Action.REBUILD, reason, key)

    if (old.role, old.os, bool(old.vm)) != (new.role, new.os, bool(new.vm)):
        yield rebuild(new.pool, "becomes another kind of node")
        return
    if old.address != new.address:
        key, what = f"{new.key}.address", f"would move from {old.address} to {new.address}"
        if holder := _firm_holder(new_plan, old.address):
            reason = f"{what}, since {holder.name} takes its address; set {holder.key}.address to a free one"
            yield Change(new.name, Action.REBUILD, reason, key)
        else:
            yield rebuild(key, what, old.address)
    if _login(old) != _login(new):
        yield Change(new.name, Action.UPDATE, row_for("ssh").reason, new.key)
    if (old.labels, set(old.taints)) != (new.labels, set(new.taints)):
        yield Change(new.name, Action.RELABEL, "its labels or taints change", new.pool)
    if new.role is Role.CONTROL_PLANE and _etcd_addresses(old_plan) != _etcd_addresses(new_plan):
        yield Change(new.name, Action.RECONFIGURE, "its API server restarts with etcd's new members", "etcd")
    if not ((was := old.vm) and (now := new.vm)):
        return
    if was.hypervisor != now.hypervisor:
        stays = was.hypervisor if was.hypervisor in new_plan.spec.hypervisors else None
        yield rebuild(f"{new.key}.hypervisor", f"would move from {was.hypervisor} to {now.hypervisor}", stays)
    if was.extra_nics != now.extra_nics:
        yield rebuild(f"{new.key}.extraNics", "gets other network cards")
    if was.image != now.image:
        yield rebuild(f"{new.key}.image", "gets another image", was.image.as_text())
    if now.disk < was.disk:
        yield rebuild(f"{new.key}.disk", "gets a smaller disk", format_size(was.disk))
    for disk, size in was.extra_disks.items():
        if now.extra_disks.get(disk, 0) < size:
            yield rebuild(f"{new.pool}.extraDisks.{disk}", f"loses all or part of the disk {disk}", format_size(size))
    if (was.cpus, was.memory, was.disks) != (now.cpus, now.memory, now.disks):
        disks = " + ".join(map(format_size, now.disks.values()))
        shape = f"{now.cpus} CPUs, {format_size(now.memory)} of memory and {disks} of disk"
        yield Change(new.name, Action.RESIZE, f"restarts with {shape}, and keeps its data", new.pool)


def _firm_holder(plan: Plan, address: IPv4Address) -> Node | None:
    """The node at an address, unless it would step aside for one that is pinned there."""
    holder = next((node for node in plan.nodes if node.address == address), None)
    if holder and holder.vm and holder.role is Role.WORKER:
        pool = plan.spec.workers[holder.pool.removeprefix("workers.")]
        if address not in (pool.first_address, *(vm.address for vm in pool.nodes.values())):
            return None
    return holder


def _login(node: Node) -> object:
    host = node.machine
    return (host.host_key, host.ssh, host.winrm) if isinstance(host, Host) else None


def _etcd_addresses(plan: Plan) -> list[object]:
    return [node.address for node in plan.etcd_nodes]

"""Settings to a checked plan."""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import AddressValueError, IPv4Address
from typing import NamedTuple

from . import addresses, checks, placement, site_checks
from .errors import Problem, SettingsError
from .placement import Station, Way
from .plan import Node, Plan, Role, VmShape
from .pools import MAX_NODES, Host, Labelled, Pool, Vm, Workers
from .settings import ClusterSpec
from .values import Taint

CONTROL_PLANE_TAINT = Taint("node-role.kubernetes.io/control-plane", "", "NoSchedule")
WINDOWS_TAINT = Taint("os", "windows", "NoSchedule")


class _Declared(NamedTuple):
    name: str
    role: Role
    pool_key: str
    pool: Pool
    position: int
    own: Vm | Host

    @property
    def key(self) -> str:
        return f"{self.pool_key}.{'hosts' if isinstance(self.own, Host) else 'nodes'}.{self.name}"


def resolve(spec: ClusterSpec) -> Plan:
    """Raises SettingsError with everything that stands in the way."""
    problems = list(checks.of_settings(spec))
    problems += (problem for key, *_, pool in _pools(spec) for problem in checks.of_idle(key, pool))
    blocking = [*checks.of_ranges(spec), *_check_counts(spec)]
    if blocking := blocking or list(site_checks.of_placement(spec, {key: pool for key, *_, pool in _pools(spec)})):
        raise SettingsError(problems + blocking)
    declared = list(_declare(spec))
    problems += _check_names(spec, declared)
    stations = placement.stations(spec)
    placed = _place(spec, declared, stations, problems)
    present = [entry for entry in declared if entry.name in placed and entry.name not in spec.absent]
    has_linux_worker = any(isinstance(entry.pool, Workers) and entry.pool.os == "linux" for entry in present)
    machines = [_machine(spec, entry, stations) for entry in present]
    in_use = sorted({machine.station for machine in machines if isinstance(machine, VmShape)})
    nodes = []
    for entry, machine in zip(present, machines, strict=True):
        via = placement.way_to_node(spec, machine.station if isinstance(machine, VmShape) else None, in_use)
        nodes.append(_node(spec, entry, placed[entry.name], machine, via, has_linux_worker))
    plan = Plan(spec, tuple(nodes))
    if problems := list(dict.fromkeys([*problems, *checks.of_plan(plan), *site_checks.of_plan(plan)])):
        raise SettingsError(problems)
    return plan


def _pools(spec: ClusterSpec) -> Iterator[tuple[str, str, Role, Pool]]:
    yield "controlPlane", "controller", Role.CONTROL_PLANE, spec.control_plane
    yield "etcd", "etcd", Role.ETCD, spec.etcd
    for name, pool in sorted(spec.workers.items()):
        yield f"workers.{name}", name, Role.WORKER, pool


def _declare(spec: ClusterSpec) -> Iterator[_Declared]:
    plain = Vm()
    for key, prefix, role, pool in _pools(spec):
        for index in range(pool.vm_count):
            name = f"{prefix}-{index + 1:02}"
            yield _Declared(name, role, key, pool, index, pool.nodes.get(name, plain))
        for name, host in sorted(pool.hosts.items()):
            yield _Declared(name, role, key, pool, 0, host)


def _check_counts(spec: ClusterSpec) -> Iterator[Problem]:
    if (total := sum(pool.vm_count + len(pool.hosts) for *_, pool in _pools(spec))) > MAX_NODES:
        yield Problem("workers", f"{total} nodes are more than the limit of {MAX_NODES}")
    for key, _, role, pool in _pools(spec):
        if role is not Role.WORKER and pool.vm_count > addresses.FIXED_SLOTS:
            yield Problem(f"{key}.count", "must be 1, 3 or 5")


def _check_names(spec: ClusterSpec, declared: list[_Declared]) -> Iterator[Problem]:
    seen: dict[str, _Declared] = {}
    for entry in declared:
        if (first := seen.setdefault(entry.name, entry)) is not entry:
            yield Problem(entry.pool_key, f"{entry.name} is also a node of {first.pool_key}")
    for name in spec.absent:
        if name not in seen:
            yield Problem("absent", f"{name} is not a declared node")
    for key, _, role, pool in _pools(spec):
        own = [entry for entry in declared if entry.pool is pool and entry.pool_key == key]
        for name in sorted(pool.nodes.keys() - {entry.name for entry in own if isinstance(entry.own, Vm)}):
            yield Problem(f"{key}.nodes.{name}", f"is not one of the pool's {pool.vm_count} VMs")
        if role is Role.WORKER or (role is Role.ETCD and not own):
            continue
        # An even number is a step on the way: one is absent while it is replaced.
        present = sum(entry.name not in spec.absent for entry in own)
        if not present:
            yield Problem("absent" if own else f"{key}.count", f"leaves no {role} node")
        elif not {len(own), present} & {1, 3, 5}:
            where = f"{key}.{'hosts' if pool.hosts else 'count'}"
            yield Problem(where, f"gives {present} nodes; a quorum needs 1, 3 or 5. To leave one out, use `absent`")


def _place(
    spec: ClusterSpec, declared: list[_Declared], stations: dict[str, Station], problems: list[Problem]
) -> dict[str, IPv4Address]:
    cidr, start = spec.network.cidr, int(spec.network.cidr[0])
    owners = {0: "the range itself", cidr.num_addresses - 1: "the range's broadcast"}
    placed: dict[str, IPv4Address] = {}

    def claim(address: IPv4Address, owner: str, key: str) -> None:
        if address not in cidr:
            problems.append(Problem(key, f"{address} is outside network.cidr, {cidr}"))
            address = cidr[0]
        elif (first := owners.setdefault(int(address) - start, owner)) != owner:
            problems.append(Problem(key, f"{address} is also the address of {first}"))
        placed[owner] = address

    for name, station in stations.items() if any(isinstance(entry.own, Vm) for entry in declared) else ():
        if station.bridge:
            claim(station.gateway, "the router (network.gateway)", "network.gateway")
        else:
            claim(station.gateway, f"the hypervisor {name}", f"hypervisors.{name}.gateway")
    if virtual_ip := Plan(spec, ()).virtual_ip:
        claim(virtual_ip, "the API's virtual IP (endpoint.address)", "endpoint.address")
    for key, *_, pool in _pools(spec):
        if isinstance(pool, Workers) and pool.first_address and pool.first_address not in cidr:
            problems.append(Problem(f"{key}.firstAddress", f"{pool.first_address} is outside network.cidr, {cidr}"))
    wishes = []
    for entry in sorted(declared, key=lambda entry: entry.own.address is not None):
        if entry.own.address:
            claim(entry.own.address, entry.name, f"{entry.key}.address")
        elif not isinstance(entry.pool, Workers):
            first = addresses.CONTROL_PLANES if entry.role is Role.CONTROL_PLANE else addresses.ETCD
            claim(cidr[first + entry.position], entry.name, f"{entry.key}.address")
        elif entry.pool.first_address and entry.position == 0:
            claim(entry.pool.first_address, entry.name, f"{entry.pool_key}.firstAddress")
        else:
            offset = addresses.pool_offset(entry.pool_key.removeprefix("workers."), entry.position, cidr)
            if entry.pool.first_address and entry.pool.first_address in cidr:
                offset = int(entry.pool.first_address) - start + entry.position
            wishes.append(addresses.Wish(entry.position, entry.name, offset))
    taken = set(owners)
    with suppress(AddressValueError):
        taken.add(int(IPv4Address((spec.endpoint.load_balancer or "").partition(":")[0])) - start)
    offsets = addresses.place(wishes, taken, cidr)
    if len(offsets) < len({wish.name for wish in wishes}):
        problems.append(Problem("network.cidr", f"{cidr} has no room for {len(declared)} nodes"))
    return placed | {name: cidr[offset] for name, offset in offsets.items()}


def _node(
    spec: ClusterSpec, entry: _Declared, address: IPv4Address, machine: VmShape | Host, via: Way, has_linux_worker: bool
) -> Node:
    pool, own = entry.pool, entry.own
    os = pool.os if isinstance(pool, Workers) else "linux"
    shared = pool if isinstance(pool, Labelled) else Labelled()
    taints = [*shared.taints, *own.taints]
    schedulable = not has_linux_worker if spec.control_plane.schedulable is None else spec.control_plane.schedulable
    if entry.role is Role.CONTROL_PLANE and not schedulable:
        taints.insert(0, CONTROL_PLANE_TAINT)
    if os == "windows":
        taints.insert(0, WINDOWS_TAINT)
    topology = {}
    if isinstance(machine, VmShape) and len(spec.hypervisors) > 1 and entry.role is not Role.ETCD:
        topology = dict.fromkeys(placement.LABELS, machine.hypervisor)
    return Node(
        name=entry.name,
        role=entry.role,
        os=os,
        pool=entry.pool_key,
        address=address,
        pod_subnet=addresses.pod_subnet(address, spec.network.cidr, spec.network.pod_cidr),
        labels=frozendict(topology | shared.labels | own.labels),
        taints=tuple({(taint.key, taint.effect): taint for taint in taints}.values()),
        machine=machine,
        via=via,
    )


def _machine(spec: ClusterSpec, entry: _Declared, stations: dict[str, Station]) -> VmShape | Host:
    pool, own = entry.pool, entry.own
    if isinstance(own, Host):
        return own.model_copy(update={"ssh": own.ssh.over(spec.ssh)})
    return VmShape(
        cpus=own.cpus or pool.cpus,
        memory=own.memory or pool.memory,
        disk=own.disk or pool.disk,
        extra_disks=frozendict(pool.extra_disks),
        image=own.image or pool.image or spec.image,
        station=stations[placement.hypervisor_of(spec, entry.pool_key, pool, entry.position, own)],
        extra_nics=frozendict(sorted((pool.extra_nics | own.extra_nics).items())),
    )

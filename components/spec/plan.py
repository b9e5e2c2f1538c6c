"""The resolved plan: every node with its name, address, MAC and pod subnet."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from ipaddress import IPv4Address, IPv4Network
from typing import Literal

from . import addresses, placement
from .images import Image
from .placement import Station, Way
from .pools import Host, Nic
from .settings import ClusterSpec
from .values import Taint

API_PORT = 6443
EMULATION_SLOWDOWN = 5


class Role(StrEnum):
    CONTROL_PLANE = "control-plane"
    WORKER = "worker"
    ETCD = "etcd"


@dataclass(frozen=True)
class VmShape:
    cpus: int
    memory: int
    disk: int
    extra_disks: frozendict[str, int]
    image: Image
    station: Station
    extra_nics: frozendict[str, Nic]

    @property
    def hypervisor(self) -> str:
        return self.station.name

    @property
    def disks(self) -> dict[str, int]:
        """Sizes by name. The system disk comes first, and its name is empty."""
        return {"": self.disk, **self.extra_disks}


@dataclass(frozen=True)
class Node:
    name: str
    role: Role
    os: Literal["linux", "windows"]
    pool: str
    """The key of the node's pool, such as `workers.compute`."""
    address: IPv4Address
    pod_subnet: IPv4Network
    labels: frozendict[str, str]
    taints: tuple[Taint, ...]
    machine: VmShape | Host
    via: Way = ()
    """What the workstation goes through to reach it."""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def vm(self) -> VmShape | None:
        return self.machine if isinstance(self.machine, VmShape) else None

    @property
    def mac(self) -> str | None:
        return addresses.mac(self.address) if self.vm else None

    def mac_of(self, nic: str) -> str:
        return addresses.extra_mac(self.address, nic)

    def takes_patch(self, name: str) -> bool:
        """Whether it runs what a kubeadm patch of this name is for."""
        target = {Role.WORKER: "kubeletconfiguration", Role.ETCD: "etcd", Role.CONTROL_PLANE: ""}[self.role]
        return self.os == "linux" and name.startswith(target)

    @property
    def key(self) -> str:
        """Where the node's own settings go."""
        return f"{self.pool}.{'nodes' if self.vm else 'hosts'}.{self.name}"

    def describe(self) -> dict[str, str | None]:
        return {
            "name": self.name,
            "role": self.role.value,
            "os": self.os,
            "address": str(self.address),
            "mac": self.mac,
            "podSubnet": str(self.pod_subnet),
            "hypervisor": self.vm.hypervisor if self.vm else None,
        }


@dataclass(frozen=True)
class Plan:
    spec: ClusterSpec
    nodes: tuple[Node, ...]

    @cached_property
    def by_name(self) -> frozendict[str, Node]:
        return frozendict({node.name: node for node in self.nodes})

    @cached_property
    def control_planes(self) -> tuple[Node, ...]:
        return self._with(Role.CONTROL_PLANE)

    @cached_property
    def workers(self) -> tuple[Node, ...]:
        return self._with(Role.WORKER)

    @cached_property
    def etcd_nodes(self) -> tuple[Node, ...]:
        """The nodes that run etcd and nothing else. They are not Kubernetes Nodes."""
        return self._with(Role.ETCD)

    @property
    def members(self) -> tuple[Node, ...]:
        """The nodes that join the cluster."""
        return self.control_planes + self.workers

    @property
    def stacked_etcd(self) -> bool:
        return not self.etcd_nodes and not self.spec.etcd.existing

    @property
    def etcd_members(self) -> tuple[Node, ...]:
        return self.control_planes if self.stacked_etcd else self.etcd_nodes

    @property
    def vms(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.vm)

    @cached_property
    def stations(self) -> frozendict[str, Station]:
        """The hypervisors that have a VM."""
        return frozendict(sorted({node.vm.hypervisor: node.vm.station for node in self.nodes if node.vm}.items()))

    @cached_property
    def ways(self) -> tuple[Way, ...]:
        """Any of these leads to the whole segment. There is none if the workstation reaches it by itself."""
        return tuple(dict.fromkeys(node.via for node in self.nodes if node.via))

    @property
    def mtu(self) -> int | None:
        """The segment's, unless it is left at Ethernet's."""
        tunnelled = self.vms and placement.has_vxlan(self.spec)
        return self.spec.network.mtu or (placement.ETHERNET_MTU - placement.VXLAN_OVERHEAD if tunnelled else None)

    @property
    def virtual_ip(self) -> IPv4Address | None:
        endpoint = self.spec.endpoint
        return None if endpoint.load_balancer else endpoint.address or self.spec.network.cidr[addresses.ENDPOINT]

    @property
    def endpoint(self) -> str:
        """The API's stable HOST:PORT."""
        target = self.spec.endpoint.load_balancer or str(self.virtual_ip)
        return target if ":" in target else f"{target}:{API_PORT}"

    @property
    def dns_address(self) -> IPv4Address:
        return self.spec.network.service_cidr[10]

    @property
    def slowdown(self) -> int:
        return EMULATION_SLOWDOWN if self.spec.emulation else 1

    def deadline(self, name: Literal["connect", "prepare", "join", "drain"]) -> int:
        return int(getattr(self.spec.timeouts, name)) * self.slowdown

    def _with(self, role: Role) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes if node.role is role)

"""Settings that declare nodes: pools of VMs, and existing hosts."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .images import Image
from .values import (
    Address,
    Count,
    HostKey,
    LabelKey,
    LabelValue,
    Name,
    NodeTaint,
    Range,
    Seconds,
    Secret,
    Section,
    Size,
    Taint,
    Text,
    Url,
    UserName,
    as_typed,
)
from .windows import WinRm

MAX_NODES = 2000

type Cpus = Annotated[Count, Field(ge=1, le=1024)]
type Port = Annotated[Count, Field(ge=1, le=65535)]
type Mtu = Annotated[Count, Field(ge=1280, le=9216)]
type NicName = Annotated[Name, Field(max_length=15)]


def _device(name: str) -> str:
    if not re.fullmatch(r"\w[-\w.]{0,14}", name, re.ASCII):
        raise ValueError("is not a bridge's name: use at most 15 letters, digits and - _ .")
    return name


type Bridge = Annotated[Text, AfterValidator(_device)]


class Ssh(Section):
    """How to log in to existing hosts, hypervisors and the bastion. On a host, the user is root or may use sudo with
    no password.
    """

    user: UserName | None = None
    """The login name; `root` if none is set."""
    port: Port | None = None
    """The SSH port; 22 if none is set."""
    key: Text | None = None
    """The path of a private key with no passphrase. With none, the SSH agent is used."""

    def over(self, shared: Self) -> Self:
        return shared.model_copy(update=self.model_dump(exclude_none=True))


class Nic(Section):
    """One more network card. In the guest it has this name, and no default route."""

    bridge: Bridge | None = None
    """The hypervisor's bridge to plug it into."""
    network: Annotated[Text, Field(pattern=r"^\w[-\w. ]*$")] | None = None
    """Or the libvirt network."""
    cidr: Range | None = None
    """Its range, in which the VM has the same offset as in `network.cidr`. With none set it has no address."""
    mtu: Mtu | None = None
    """Its MTU."""

    @model_validator(mode="after")
    def _is_plugged_in(self) -> Self:
        if bool(self.bridge) == bool(self.network):
            raise ValueError("takes either bridge or network")
        return self


class Labelled(Section):
    labels: dict[LabelKey, LabelValue] = Field(default_factory=dict)
    """Node labels. A node's own add to its pool's."""
    taints: tuple[NodeTaint, ...] = ()
    """Node taints, as `key=value:Effect`. A node's own add to its pool's."""

    @field_validator("taints")
    @classmethod
    def _one_value_each(cls, taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
        seen: dict[tuple[str, str], Taint] = {}
        for taint in taints:
            if (first := seen.setdefault((taint.key, taint.effect), taint)) != taint:
                raise ValueError(f"has both {first} and {taint}; a Node takes one value for a key and an effect")
        return taints


class Host(Labelled):
    """An existing machine. No VM is made for it."""

    address: Address
    """Its address, inside `network.cidr`."""
    host_key: HostKey | None = None
    """Its public SSH host key. With none, it must be in `~/.ssh/known_hosts`."""
    ssh: Ssh = Ssh()
    """Overrides the top-level `ssh`."""
    winrm: WinRm = WinRm()


class Vm(Labelled):
    """What one VM has that differs from its pool."""

    address: Address | None = None
    """Pins the address."""
    cpus: Cpus | None = None
    """Virtual CPUs."""
    memory: Size | None = None
    """Memory."""
    disk: Size | None = None
    """The size of the system disk."""
    hypervisor: Name | None = None
    """Pins the VM to this hypervisor."""
    extra_nics: dict[NicName, Nic] = Field(default_factory=dict)
    image: Image | None = None


class Pool(Section):
    count: Annotated[Count, Field(ge=0, le=MAX_NODES)] | None = None
    """The number of VMs. With none set: 1, or 0 if there are `hosts` and for `etcd`."""
    cpus: Cpus = 2
    """Virtual CPUs of each VM."""
    memory: Size = as_typed("4GiB")
    """Memory of each VM. `4GiB`, `4Gi` and `4G` are the same."""
    disk: Size = as_typed("40GiB")
    """The size of each VM's system disk. It takes space only as it is written."""
    extra_disks: dict[Annotated[Name, Field(max_length=20)], Size] = Field(default_factory=dict)
    """Empty disks, by name. The guest sees `/dev/disk/by-id/virtio-NAME`."""
    extra_nics: dict[NicName, Nic] = Field(default_factory=dict)
    hypervisors: tuple[Name, ...] = ()
    """The VMs go round these hypervisors, in this order. With none set: round all that are not `reserved`."""
    image: Image | None = None
    nodes: dict[Name, Vm] = Field(default_factory=dict)
    hosts: dict[Name, Host] = Field(default_factory=dict)

    @property
    def vm_count(self) -> int:
        return int(not self.hosts) if self.count is None else self.count

    def idle(self) -> dict[str, str]:
        # With `count: 0` the sizes wait for the pool to grow again.
        if self.vm_count or self.count is not None:
            return {}
        fields = {"cpus", "memory", "disk", "extra_disks", "extra_nics", "hypervisors", "image", "first_address"}
        fields &= type(self).model_fields.keys()
        return dict.fromkeys(sorted(fields), "is for VMs, and this pool has none; remove it, or set the pool's count")


class ControlPlane(Pool, Labelled):
    """The control planes: 1, 3 or 5. VMs are named controller-01 and so on."""

    schedulable: bool | None = None
    """Whether ordinary pods run on them. With none set: only while there is no Linux worker."""


class Workers(Pool, Labelled):
    """A pool of workers. VMs are named after the pool: compute-01 and so on."""

    os: Literal["linux", "windows"] = "linux"
    """The nodes' operating system."""
    first_address: Address | None = None
    """Pins the address of the pool's first VM. The others follow it."""


class OwnEtcd(Section):
    """An etcd cluster that you run yourself."""

    endpoints: tuple[Url, ...] = Field(min_length=1)
    """Its `https://` client addresses."""
    ca_certificate: Text
    """Its CA, as PEM text."""
    certificate: Text
    """A client certificate for the API servers, as PEM text."""
    key: Secret
    """That certificate's key, as PEM text."""


class Snapshots(Section):
    """Scheduled etcd snapshots, kept on each member in `/var/backups/kubehatch`."""

    every: Seconds = as_typed("6h")
    """The time between snapshots."""
    keep: Annotated[Count, Field(ge=0, le=1000)] = 8
    """How many to keep. 0 turns the schedule off."""


class Etcd(Pool):
    """etcd runs on the control planes, unless it has nodes of its own here (etcd-01 and so on) or is `existing`."""

    existing: OwnEtcd | None = None
    snapshots: Snapshots = Snapshots()

    @property
    def vm_count(self) -> int:
        return self.count or 0

    def idle(self) -> dict[str, str]:
        return super().idle() | ({"snapshots": "cannot reach an etcd that you run yourself"} if self.existing else {})

"""Settings for where VMs run, for the way there, and for what a hypervisor shows of them."""

from contextlib import suppress
from ipaddress import IPv4Address
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator

from .pools import Bridge, Port, Ssh
from .values import Address, HostKey, HostName, Section, Text

SYSTEM_DAEMON = "qemu:///system"


def _one_host(name: str) -> str:
    if name.startswith("*"):
        raise ValueError("must name one host")
    return name


type Server = Annotated[HostName, AfterValidator(_one_host)]


class Bastion(Section):
    """An SSH server through which remote hypervisors are reached, and nodes that are not behind a hypervisor's NAT."""

    address: Server
    """Its name or address."""
    host_key: HostKey | None = None
    """Its public SSH host key. With none, it must be in `~/.ssh/known_hosts`."""
    ssh: Ssh = Ssh()
    """Overrides the top-level `ssh`."""


class Hypervisor(Section):
    """A libvirt host: this machine, or one that is reached over SSH. See [sites.md](sites.md)."""

    address: Server | None = None
    """Its name or address, for SSH. With none set: this machine."""
    host_key: HostKey | None = None
    """Its public SSH host key. With none, it must be in `~/.ssh/known_hosts`."""
    ssh: Ssh = Ssh()
    """Overrides the top-level `ssh`. The user is root, or in the group `libvirt`."""
    uri: Text = SYSTEM_DAEMON
    """The libvirt connection, on the hypervisor itself."""
    directory: Annotated[Text, Field(pattern=r"^/")] = "/var/lib/libvirt/images"
    """The folder in which the cluster's storage pool is made."""
    reserved: bool = False
    """It takes only the VMs that are pinned to it. Set this on one that you add to a running cluster."""
    bridge: Bridge | None = None
    """Its own name for `network.bridge`."""
    vxlan_address: Address | None = None
    """The address at which the other hypervisors reach it. With none set: `address`."""
    gateway: Address | None = None
    """Pins its address in `network.cidr`. With none set: the first free one of 1 to 9."""
    publish_address: Address | None = None
    """The one address on which it listens for `publish`. With none set: all."""


class Forward(NamedTuple):
    port: int
    address: IPv4Address | None
    """None stands for whichever Linux nodes answer."""
    target: int

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)

    @classmethod
    def parse(cls, value: object) -> Self:
        with suppress(ValueError):
            port, *address, target = str(value).strip().split(":")
            if all(part.isdecimal() and 0 < int(part) < 65536 for part in (port, target)):
                return cls(int(port), IPv4Address(":".join(address)) if address else None, int(target))
        raise ValueError('is neither PORT:NODE_PORT nor PORT:ADDRESS:PORT; write "443:30443", in quotes')


type Published = Annotated[Forward, PlainValidator(Forward.parse, json_schema_input_type=str), PlainSerializer(str)]


class Publish(Section):
    """TCP ports that every hypervisor passes on to a cluster behind its NAT. It needs haproxy, systemd and sudo."""

    api: Port | None = None
    """The port for the Kubernetes API."""
    ingress: tuple[Published, ...] = ()
    """`PORT:NODE_PORT` leads to the Linux nodes that answer on it, and `PORT:ADDRESS:PORT` to one address."""

    @property
    def ports(self) -> list[int]:
        return [*filter(None, [self.api]), *(forward.port for forward in self.ingress)]

"""One node's VM."""

import uuid
from collections.abc import Sequence

import pulumi
import pulumi_libvirt as libvirt
from pulumi import Output

from ..dynamic import Basis, options
from ..operations.pki import Keys
from ..render import cloud_init
from ..spec import Node, Plan, libvirt_names
from ..spec.values import MIB
from .login import Login
from .network import Network
from .seed import write_iso
from .stylesheets import stylesheet
from .windows_guest import config_drive, with_windows_devices

# The provider replaces a VM for some of these, and ignores the rest while it reports an update.
# Rollout resizes through virsh, and refuses what is left. `running` and `autostart` still count.
_FIXED = ["description", "type", "cpu", "vcpu", "memory", "disks", "cloudinit", "networkInterfaces", "xml"]


class Machine(pulumi.ComponentResource):
    """Only ever created, started and deleted."""

    login: Login
    wanted: str
    built: Output[str]
    """What the VM was made with and cannot change, to compare with `wanted`."""

    def __init__(
        self,
        basis: Basis,
        node: Node,
        network: Network,
        opts: pulumi.ResourceOptions | None = None,
        *,
        after: Sequence[pulumi.Resource] = (),
    ) -> None:
        super().__init__("kubehatch:machines:Machine", name := f"{basis.name}-{node.name}", None, opts)
        vm, emulated = node.vm, basis.plan.spec.emulation
        assert vm and node.mac, "an existing host needs only a Login"
        own = pulumi.ResourceOptions(parent=self, provider=network.provider, depends_on=after)
        domain_name = basis.cluster_id.apply(lambda cluster: libvirt_names.domain(cluster, node.name))
        disks = [
            libvirt.Volume(
                f"{name}+{disk}" if disk else name,
                name=libvirt_names.volume(node.name, disk),
                pool=network.pool,
                size=size,
                format="qcow2",
                base_volume_id=None if disk else network.base_volume(vm.image),
                opts=options(own, ignore_changes=["size", "baseVolumeId"]),
            )
            for disk, size in vm.disks.items()
        ]
        seed = libvirt.Volume(
            f"{name}-seed",
            name=libvirt_names.seed_volume(node.name),
            pool=network.pool,
            source=Output.unsecret(basis.with_keys(lambda keys: _seed(basis.plan, node, keys))),
            opts=options(own, ignore_changes=["source"]),
        )
        self.wanted = f"address {node.address}, image {vm.image.source}{', emulation' * emulated}"
        self.wanted += "".join(f", NIC {nic} {how.model_dump_json()}" for nic, how in vm.extra_nics.items())
        domain = libvirt.Domain(
            name,
            name=domain_name,
            description=self.wanted,
            type="qemu" if emulated else "kvm",
            cpu=libvirt.DomainCpuArgs(mode="maximum" if emulated else "host-passthrough"),
            vcpu=vm.cpus,
            memory=vm.memory // MIB,
            disks=[libvirt.DomainDiskArgs(volume_id=disk.id) for disk in disks],
            # The provider attaches this as a CD. It expects the id of its own CloudInitDisk: a volume, and a tag.
            cloudinit=Output.concat(seed.id, ";seed"),
            network_interfaces=[
                libvirt.DomainNetworkInterfaceArgs(
                    network_id=network.network_id, bridge=vm.station.bridge, mac=node.mac.upper()
                ),
                *(
                    libvirt.DomainNetworkInterfaceArgs(
                        network_name=nic.network, bridge=nic.bridge, mac=node.mac_of(nic_name).upper()
                    )
                    for nic_name, nic in vm.extra_nics.items()
                ),
            ],
            xml=libvirt.DomainXmlArgs(
                xslt=Output.all(basis.cluster_id, network.folder).apply(lambda known: _xslt(node, *known))
            ),
            autostart=True,
            running=True,
            opts=options(own, ignore_changes=_FIXED),
        )
        # Rollout attaches a new disk, so it must wait for the volumes as well as for the VM.
        self.built = Output.all(domain.description, *(disk.urn for disk in disks)).apply(lambda known: str(known[0]))
        self.login = Login(basis, node, pulumi.ResourceOptions(parent=self, depends_on=[domain]))
        self.register_outputs({"domain": domain_name})


def _seed(plan: Plan, node: Node, keys: Keys) -> str:
    instance = libvirt_names.domain(keys.cluster_id, node.name)
    if node.os == "windows":
        return write_iso(instance, "config-2", config_drive(plan, node, keys, instance))
    files = {
        "user-data": cloud_init.user_data(node, keys.ssh_key.public, *keys.host_key(node.name)),
        "meta-data": cloud_init.meta_data(node, instance),
        "network-config": cloud_init.network_config(plan, node),
    }
    return write_iso(instance, "cidata", files)


def _xslt(node: Node, cluster_id: str, folder: str) -> str:
    identity = uuid.uuid5(uuid.NAMESPACE_DNS, libvirt_names.domain(cluster_id, node.name))
    log = libvirt_names.console_log(cluster_id, node.name)
    shared = stylesheet("domain", uuid=str(identity), folder=folder, log=log)
    return with_windows_devices(shared) if node.os == "windows" else shared

"""What a cluster's VMs share on one hypervisor: a NAT network, a storage pool and the base images."""

import pulumi
import pulumi_libvirt as libvirt
from pulumi import Output

from ..dynamic import Basis, options
from ..spec import libvirt_names
from ..spec.images import Image
from .hypervisor import Hypervisor, Sweep
from .image_file import ImageFile, image_id
from .stylesheets import stylesheet


class Network(pulumi.ComponentResource):
    """Made once. The provider would answer a changed input by replacing these under running VMs, so none counts."""

    network_id: Output[str]
    pool: Output[str]
    folder: Output[str]
    built_cidr: Output[str]

    def __init__(self, basis: Basis, hypervisor: str, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("kubehatch:machines:Network", name := f"{basis.name}-{hypervisor}", None, opts)
        settings = basis.plan.spec.hypervisors[hypervisor]
        checked = Hypervisor(basis, hypervisor, pulumi.ResourceOptions(parent=self))
        self.provider = libvirt.Provider(
            name,
            uri=settings.uri,
            opts=pulumi.ResourceOptions(parent=self, depends_on=[checked], ignore_changes=["uri"]),
        )
        own = pulumi.ResourceOptions(parent=self, provider=self.provider)
        site = basis.cluster_id.apply(libvirt_names.site)
        network = libvirt.Network(
            name,
            name=site,
            mode="nat",
            addresses=[str(basis.plan.spec.network.cidr)],
            dhcp=libvirt.NetworkDhcpArgs(enabled=False),
            dns=libvirt.NetworkDnsArgs(enabled=True),
            autostart=True,
            opts=options(own, ignore_changes=["addresses", "dhcp", "dns"]),
        )
        self.folder = Output.concat(settings.directory.rstrip("/"), "/", site)
        pool = libvirt.Pool(
            name,
            name=site,
            type="dir",
            target=libvirt.PoolTargetArgs(path=self.folder),
            xml=libvirt.PoolXmlArgs(
                xslt=checked.qemuAccount.apply(lambda account: stylesheet("pool", account=account))
            ),
            opts=options(own, ignore_changes=["target", "xml"]),
        )
        # All that is in the pool depends on the sweep, and so is deleted before it.
        sweep = Sweep(basis, hypervisor, pool.name, pulumi.ResourceOptions(parent=self, depends_on=[pool, network]))
        self.pool = Output.all(pool.name, sweep.urn).apply(lambda pair: str(pair[0]))
        self.network_id = network.id
        self.built_cidr = network.addresses.apply(lambda addresses: " ".join(addresses or ()))
        self._basis, self._name, self._own, self._checked = basis, name, own, checked
        self._bases: dict[Image, libvirt.Volume] = {}
        self.register_outputs({"networkId": self.network_id, "pool": self.pool})

    def base_volume(self, image: Image) -> Output[str]:
        """Each image has its own, which is kept while any node names it."""
        if image not in self._bases:
            file = ImageFile(self._basis, image, pulumi.ResourceOptions(parent=self, depends_on=[self._checked]))
            self._bases[image] = libvirt.Volume(
                f"{self._name}-image-{image_id(image)}",
                name=libvirt_names.base_volume(image_id(image)),
                pool=self.pool,
                source=file.path,
                opts=options(self._own, ignore_changes=["source"]),
            )
        return self._bases[image].id

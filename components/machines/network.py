"""What a cluster's VMs share on one hypervisor: a NAT network or a bridge, a storage pool and the base images."""

from collections.abc import Sequence
from dataclasses import replace

import pulumi
import pulumi_libvirt as libvirt
from pulumi import Output

from ..dynamic import Basis, options
from ..operations import hypervisors, tunnels
from ..spec import addresses, libvirt_names
from ..spec.images import Image
from .hypervisor import Hypervisor, Sweep
from .image_file import ImageFile, image_id
from .stylesheets import stylesheet
lazy from .wiring import Wiring


class Network(pulumi.ComponentResource):
    """Made once. The provider would answer a changed input by replacing these under running VMs, so none counts."""

    network_id: Output[str] | None = None
    """This and the next are None on the user's bridge."""
    built_cidr: Output[str] | None = None
    wiring: Wiring | None = None
    pool: Output[str]
    folder: Output[str]

    def __init__(
        self,
        basis: Basis,
        hypervisor: str,
        opts: pulumi.ResourceOptions | None = None,
        *,
        after: Sequence[pulumi.Resource] = (),
        first: Network | None = None,
    ) -> None:
        """`first` is the cluster's first hypervisor, if this is another."""
        super().__init__("kubehatch:machines:Network", name := f"{basis.name}-{hypervisor}", None, opts)
        plan = basis.plan
        settings, station, cidr = plan.spec.hypervisors[hypervisor], plan.stations[hypervisor], plan.spec.network.cidr
        self.checked = checked = Hypervisor(basis, hypervisor, pulumi.ResourceOptions(parent=self, depends_on=after))
        self.provider = libvirt.Provider(
            name,
            uri=tunnels.provider_uri(station, pulumi.get_stack()),
            opts=pulumi.ResourceOptions(parent=self, depends_on=[checked]),
        )
        own = pulumi.ResourceOptions(parent=self, provider=self.provider)
        site = basis.cluster_id.apply(libvirt_names.site)
        networks = []
        if not station.bridge:
            moved = station.gateway != cidr[addresses.GATEWAY]
            network = libvirt.Network(
                name,
                name=site,
                mode="nat",
                addresses=[str(cidr)],
                mtu=plan.mtu,
                dhcp=libvirt.NetworkDhcpArgs(enabled=False),
                dns=libvirt.NetworkDnsArgs(enabled=True),
                xml=libvirt.NetworkXmlArgs(xslt=stylesheet("network", gateway=str(station.gateway))) if moved else None,
                autostart=True,
                opts=options(own, ignore_changes=["addresses", "mtu", "dhcp", "dns", "xml"]),
            )
            networks.append(network)
            self.network_id = network.id
            self.built_cidr = network.addresses.apply(lambda ranges: " ".join(ranges or ()))
            if hypervisors.needs_wiring(plan):
                self.wiring = Wiring(basis, hypervisor, network.id, network.bridge, pulumi.ResourceOptions(parent=self))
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
        sweep = Sweep(basis, hypervisor, pool.name, pulumi.ResourceOptions(parent=self, depends_on=[pool, *networks]))
        self.pool = Output.all(pool.name, sweep.urn).apply(lambda pair: str(pair[0]))
        # An image's file is noted for each hypervisor, since one that is added later needs it on that workstation.
        self._basis = replace(basis, name=name) if len(plan.spec.hypervisors) > 1 else basis
        self._name, self._own = name, own
        self._files: dict[Image, ImageFile] = first._files if first else {}
        self._bases: dict[Image, libvirt.Volume] = {}
        self.register_outputs({"networkId": self.network_id, "pool": self.pool})

    def base_volume(self, image: Image) -> Output[str]:
        """Each image has its own, which is kept while any node names it."""
        if image not in self._bases:
            # Only the first to ask downloads it.
            after = [self.checked, *filter(None, [self._files.get(image)])]
            file = ImageFile(self._basis, image, pulumi.ResourceOptions(parent=self, depends_on=after))
            self._files.setdefault(image, file)
            self._bases[image] = libvirt.Volume(
                f"{self._name}-image-{image_id(image)}",
                name=libvirt_names.base_volume(image_id(image)),
                pool=self.pool,
                source=file.path,
                opts=options(self._own, ignore_changes=["source"]),
            )
        return self._bases[image].id

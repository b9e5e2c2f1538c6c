"""A whole cluster. Read from top to bottom, this is the order in which it is built."""

from collections.abc import Iterable
from typing import Any

import pulumi
from pulumi import Output

from .addons import Addons
from .dynamic import Basis
from .kubeadm.control_plane_init import ControlPlaneInit
from .kubeadm.external_etcd import ExternalEtcd
from .kubeadm.node_join import NodeJoin
from .kubeadm.node_preparation import NodePreparation
from .kubeadm.pki import AdminCertificate, Pki
from .kubeadm.revision import Revision
from .kubeadm.rollout import Rollout
from .kubeadm.roster import Roster
from .machines.site import provide_hosts
from .outputs import admin_kubeconfig, cluster_outputs
from .spec import ClusterSpec, Node, SettingsError, resolve
from .windows.kubelet import WindowsKubelet


class Cluster(pulumi.ComponentResource):
    """`secret_keys` names top-level settings to keep out of plain state, beyond the passwords that always are."""

    kubeconfig: Output[str]
    """Known only once the cluster works, so a Kubernetes provider that takes it waits for that."""
    outputs: dict[str, Any]

    def __init__(
        self,
        name: str,
        spec: ClusterSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
        *,
        secret_keys: Iterable[str] = (),
    ) -> None:
        try:
            plan = resolve(spec or ClusterSpec())
            addons = Addons(plan)
        except SettingsError as error:
            raise pulumi.RunError(str(error)) from None
        super().__init__("kubehatch:index:Cluster", name, None, opts)

        def after(*resources: pulumi.Resource) -> pulumi.ResourceOptions:
            return pulumi.ResourceOptions(parent=self, depends_on=resources)

        # The keys come first: they are the cluster's identity, and all else derives from them.
        pki = Pki(name, plan, after())
        basis = Basis(name, plan, pki.keys, frozenset(secret_keys))
        admin = AdminCertificate(basis, after())
        revision = Revision(basis, admin.renewAt, after()).number

        # Every host is made and prepared side by side. A Windows host is prepared by its join.
        site = provide_hosts(basis, after())
        linux = [node for node in plan.nodes if node.os == "linux"]
        prepared = {node.name: NodePreparation(basis, node, site.logins[node.name], after()) for node in linux}

        def hosts_of(nodes: Iterable[Node]) -> list[pulumi.Resource]:
            return [resource for node in nodes for resource in (site.logins[node.name], prepared[node.name])]

        # Init needs one prepared host, and word from every control plane that it holds no cluster.
        etcd = [ExternalEtcd(basis, after(*hosts_of(plan.etcd_nodes)))] if plan.etcd_nodes else []
        answering = [site.logins[node.name] for node in plan.control_planes]
        init = ControlPlaneInit(basis, after(*etcd, *answering, *hosts_of(plan.control_planes[:1])))

        # Existing nodes change before new ones join.
        built = site.built | {"certificates.algorithm": (plan.spec.certificates.algorithm, pki.builtWith)}
        rollout = Rollout(basis, revision, built, after(init, *hosts_of(plan.etcd_nodes)))

        # etcd takes one new member at a time. Workers wait for no other join.
        joins: list[pulumi.Resource] = []
        for node in plan.control_planes:
            joins.append(NodeJoin(basis, node, init, after(rollout, *hosts_of([node]), *joins)))
        for node in plan.workers:
            if node.os == "windows":
                joins.append(WindowsKubelet(basis, node, init, after(rollout, site.logins[node.name])))
            else:
                joins.append(NodeJoin(basis, node, init, after(rollout, *hosts_of([node]))))

        # The Roster checks the whole, so the pod network comes before it.
        network = addons.install_pod_network(basis, admin_kubeconfig(basis, pki, admin, init), init, after(*joins))
        roster = Roster(basis, revision, after(*joins, *network))
        addons.install_the_rest(roster)

        self.outputs = cluster_outputs(basis, pki, admin, site, roster)
        self.kubeconfig = self.outputs["kubeconfig"]
        self.register_outputs({})

"""etcd on nodes of its own."""

import pulumi
from pulumi.dynamic import CreateResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, live_cluster
lazy from ..operations.external_etcd import found_etcd
lazy from ..operations.leave import release_host
lazy from ..operations.live import side_by_side
lazy from ..render import access


class ExternalEtcdProvider(Provider):
    watched = ("members",)

    def create(self, props: Props) -> CreateResult:
        with live_cluster(props) as cluster:
            found_etcd(cluster)
        return CreateResult("etcd", props)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        """Rollout changes the members. This only learns of them, so that a destroy resets the right hosts."""
        return UpdateResult(_news)

    def delete(self, _id: str, _props: Props) -> None:
        with live_cluster(_props) as cluster:
            side_by_side(lambda node: release_host(cluster, node), cluster.plan.etcd_nodes)


class ExternalEtcd(Resource, module="kubehatch", name="ExternalEtcd"):
    def __init__(self, basis: Basis, opts: pulumi.ResourceOptions | None = None) -> None:
        members = [f"{node.name} {access.describe_login(node)}" for node in basis.plan.etcd_nodes]
        super().__init__(ExternalEtcdProvider(), f"{basis.name}-etcd", basis.packed_inputs | {"members": members}, opts)

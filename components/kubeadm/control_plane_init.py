"""The one `kubeadm init`."""

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, Resource

from ..dynamic import Basis, Props, Provider, live_cluster, load_keys
lazy from ..operations.init import init_cluster
lazy from ..operations.leave import release_host
lazy from ..operations.live import side_by_side
lazy from ..spec import Node


class ControlPlaneInitProvider(Provider):
    def create(self, props: Props) -> CreateResult:
        with live_cluster(props) as cluster:
            init_cluster(cluster)
        return CreateResult(cluster.keys.cluster_id, props | {"discoveryHash": cluster.keys.discovery_hash})

    def delete(self, _id: str, _props: Props) -> None:
        """Frees the host that ran init, in case the run failed before that node had a join of its own."""
        with live_cluster(_props) as cluster:
            side_by_side(lambda node: release_host(cluster, node, quietly=True), cluster.plan.control_planes)


class ControlPlaneInit(Resource, module="kubehatch", name="ControlPlaneInit"):
    """Belongs to no node and never runs again. Hands each join its token and the discovery hash."""

    discoveryHash: Output[str]
    keys: Output[str]

    def __init__(self, basis: Basis, opts: pulumi.ResourceOptions | None = None) -> None:
        props = basis.packed_inputs | {"discoveryHash": None}
        super().__init__(ControlPlaneInitProvider(), f"{basis.name}-init", props, opts)

    def token_for(self, node: Node) -> Output[str]:
        return Output.secret(self.keys.apply(lambda keys: load_keys(keys).token(node.name)))

"""One node's membership."""

import pulumi
from pulumi.dynamic import CreateResult, ReadResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, live_cluster, with_drift
from .control_plane_init import ControlPlaneInit
lazy from ..operations.join import drift, join
lazy from ..operations.leave import release_host
lazy from ..render import access
lazy from ..spec import Node


class NodeJoinProvider(Provider):
    watched = ("login",)

    def create(self, props: Props) -> CreateResult:
        with live_cluster(props) as cluster:
            join(cluster, cluster.plan.by_name[props["node"]], props["token"], props["discoveryHash"])
        return CreateResult(props["node"], props)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(self.create(_news).outs)

    def read(self, id_: str, props: Props) -> ReadResult:
        with live_cluster(props) as cluster:
            found = drift(cluster, cluster.plan.by_name[props["node"]])
        # An empty id tells Pulumi that the resource is gone.
        return ReadResult("", {}) if found is None else ReadResult(id_, with_drift(props, found))

    def delete(self, _id: str, _props: Props) -> None:
        with live_cluster(_props) as cluster:
            release_host(cluster, cluster.plan.by_name[_props["node"]])


class NodeJoin(Resource, module="kubehatch", name="NodeJoin"):
    """Ends when the Node is Ready. A healthy member is left alone, and a stale one of the same name is evicted."""

    def __init__(
        self, basis: Basis, node: Node, init: ControlPlaneInit, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        props = basis.packed_inputs | {
            "node": node.name,
            "login": access.describe_login(node),
            "token": init.token_for(node),
            "discoveryHash": init.discoveryHash,
        }
        super().__init__(NodeJoinProvider(), f"{basis.name}-{node.name}-join", props, opts)

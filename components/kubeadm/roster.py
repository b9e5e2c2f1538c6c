"""The last step of every change."""

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, ReadResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, live_cluster, options, plan_of, with_drift
lazy from ..operations.roster import label_drift, settle
lazy from ..render import network_policy


class RosterProvider(Provider):
    watched = ("revision", "networkPolicy")

    def create(self, props: Props) -> CreateResult:
        with live_cluster(props) as cluster:
            settle(cluster, {})
        return CreateResult("roster", props)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        with live_cluster(_news) as cluster:
            settle(cluster, plan_of(_olds).by_name)
        return UpdateResult(_news)

    def read(self, id_: str, props: Props) -> ReadResult:
        with live_cluster(props) as cluster:
            return ReadResult(id_, with_drift(props, label_drift(cluster)))


class Roster(Resource, module="kubehatch", name="Roster"):
    """Removes the nodes that left the plan before the engine deletes them, sets labels, and checks cluster DNS.

    It has no delete, so a destroy never drains. A destroy begins here, so `protect` stops it before any step.
    """

    def __init__(self, basis: Basis, revision: Output[str], opts: pulumi.ResourceOptions | None = None) -> None:
        opts = options(opts, protect=basis.plan.spec.protect)
        props = basis.flat_inputs | {"revision": revision, "networkPolicy": network_policy.digest(basis.plan)}
        super().__init__(RosterProvider(), f"{basis.name}-roster", props, opts)

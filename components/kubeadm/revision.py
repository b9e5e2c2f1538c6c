"""A count of the plans that were tried, and of the renewals."""

import json

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider
lazy from ..spec.keys import flatten


class RevisionProvider(Provider):
    watched = ("plan", "renewal")

    def create(self, props: Props) -> CreateResult:
        return CreateResult("revision", props | {"number": "1"})

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(_news | {"number": str(int(_olds["number"]) + 1)})


class Revision(Resource, module="kubehatch", name="Revision"):
    """After a failed update Pulumi keeps a resource's old inputs, so undoing the edit would show no change, although
    some nodes did change. This update cannot fail, so the number that Rollout and Roster take goes up both times.
    """

    number: Output[str]

    def __init__(self, basis: Basis, renewal: Output[str], opts: pulumi.ResourceOptions | None = None) -> None:
        # Only what the user wrote counts: a setting that a later release adds is no edit.
        written = sorted((key, leaf.value) for key, leaf in flatten(basis.plan.spec).items() if leaf.explicit)
        names = [node.name for node in basis.plan.nodes]
        plan = Output.unsecret(basis.with_keys(lambda keys: keys.fingerprint(json.dumps([written, names]))))
        super().__init__(
            RevisionProvider(), f"{basis.name}-revision", {"plan": plan, "renewal": renewal, "number": None}, opts
        )

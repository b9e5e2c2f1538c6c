"""Refuses an unsafe edit at preview, and applies a safe one to the nodes that exist."""

import json
from collections.abc import Iterator, Mapping

import pulumi
from pulumi import Output
from pulumi.dynamic import CheckFailure, CheckResult, CreateResult, ReadResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, live_cluster, plan_of, with_drift
lazy from ..operations.rollout import etcd_drift, roll_out
lazy from ..spec import Problem
lazy from ..spec.changes import changed_defaults, refusals, release_defaults
lazy from ..spec.keys import flatten

type Built = Mapping[str, tuple[str, Output[str]]]
"""By key: what the plan wants of something that is made only once, and what it was really made with."""

_BUILT = "built:"


class RolloutProvider(Provider):
    watched = ("revision",)

    def check(self, _olds: Props, news: Props) -> CheckResult:
        explicit, problems = set(news.pop("explicit")), []
        built = {key.removeprefix(_BUILT): news.pop(key) for key in list(news) if key.startswith(_BUILT)}
        # With the same inputs there is nothing to refuse, and no need to load the settings' models.
        if "revision" in _olds and _olds != news:
            old, new = plan_of(_olds), plan_of(news)
            problems = changed_defaults(old, new, explicit, json.loads(_olds["defaults"])) or refusals(old, new)
        problems = problems or list(_built_otherwise(built))
        return CheckResult(news, [CheckFailure(problem.key, str(problem)) for problem in problems])

    def create(self, props: Props) -> CreateResult:
        with live_cluster(props) as cluster:
            roll_out(cluster, {})
        return CreateResult("rollout", props)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        with live_cluster(_news) as cluster:
            roll_out(cluster, plan_of(_olds).by_name)
        return UpdateResult(_news)

    def read(self, id_: str, props: Props) -> ReadResult:
        with live_cluster(props) as cluster:
            return ReadResult(id_, with_drift(props, etcd_drift(cluster)))


def _built_otherwise(built: Mapping[str, list[str]]) -> Iterator[Problem]:
    """A run that failed before Rollout left no old plan to compare with, but it may have left machines."""
    for key, (wanted, actual) in built.items():
        if isinstance(actual, str) and actual != wanted:
            yield Problem(key, f"was already made with {actual}, not {wanted}; undo the edit, or destroy the stack")


class Rollout(Resource, module="kubehatch", name="Rollout"):
    """Has no delete, so a destroy never drains."""

    def __init__(
        self, basis: Basis, revision: Output[str], built: Built, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        props = basis.flat_inputs | {
            "revision": revision,
            "defaults": json.dumps(release_defaults(), sort_keys=True),
            # These are for `check` alone, which drops them, so they are in no diff and no state.
            "explicit": [key for key, leaf in flatten(basis.plan.spec).items() if leaf.explicit],
            **{f"{_BUILT}{key}": list(pair) for key, pair in built.items()},
        }
        super().__init__(RolloutProvider(), f"{basis.name}-rollout", props, opts)

"""Emptying a node, with disruption budgets honoured."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..transport import StepFailed
from . import nodes
from .live import LiveCluster


@contextmanager
def drained(cluster: LiveCluster, name: str, leaving: bool = False) -> Iterator[None]:
    """Afterwards, and after a failure, the cordon is as it was."""
    found = cluster.until(name, "drain", lambda: nodes.registered(cluster, name))
    if not found["spec"].get("unschedulable"):
        _cordon(cluster, name, True)
    try:
        if len(cluster.plan.members) > 1 or leaving:
            _evict_pods(cluster, name, leaving)
        yield
    finally:
        lift_cordon(cluster, name)


def lift_cordon(cluster: LiveCluster, name: str) -> None:
    found = cluster.until(name, "uncordon", lambda: cluster.api.get(f"{nodes.NODES}/{name}"))
    if found and nodes.annotation(found, nodes.CORDONED):
        _cordon(cluster, name, None)


def _cordon(cluster: LiveCluster, name: str, on: bool | None) -> None:
    change = {"metadata": {"annotations": {nodes.CORDONED: "true" if on else None}}, "spec": {"unschedulable": on}}
    cluster.until(name, "cordon", lambda: cluster.api.patch(f"{nodes.NODES}/{name}", change))


def _evict_pods(cluster: LiveCluster, name: str, leaving: bool) -> None:
    seconds = cluster.plan.deadline("drain")
    through = cluster.until(name, "drain", cluster.control_plane)
    # A pod with no controller does not come back. That is the point of a removal, but a surprise in an upgrade.
    step = cluster.step(through, "drain", TARGET=name, PATIENCE=str(seconds), FORCE=str(leaving).lower())
    try:
        cluster.run(through, replace(step, deadline=seconds + 30))
    except StepFailed as failure:
        raise StepFailed(name, "drain", failure.cause) from None

"""The enforcement of NetworkPolicy: put in force on every Linux node, or taken off them all."""

from ..render import network_policy as firewall
from ..spec import Node
from ..transport import NotYet, StepFailed
from . import health, nodes
from .live import LiveCluster, side_by_side

_PODS = f"/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app={firewall.NAME}"
_STEP = "enforce NetworkPolicy"
_CROWD = 4
"""With so many workers, their joins start too many pods for kube-router to run beside them."""


def start_ahead(cluster: LiveCluster, joined: Node) -> None:
    """Lets the pods start beside the last joins. No sooner, since kube-router redoes its rules for every new pod."""
    plan = cluster.plan
    at_most_one_is_left = joined is plan.control_planes[-2:][0]
    if firewall.is_wanted(plan) and at_most_one_is_left and len(plan.workers) < _CROWD:
        _declare(cluster)


def settle(cluster: LiveCluster) -> None:
    if not firewall.is_wanted(cluster.plan):
        _withdraw(cluster)
        return
    _declare(cluster)
    try:
        cluster.until("cluster", _STEP, lambda: _require_in_force(cluster))
    except StepFailed as failure:
        advice = f"Nodes need the image {firewall.IMAGE}; `network.policy: false` does without, and ignores policies"
        cause = "\n".join([failure.cause, *health.pod_troubles(cluster), advice])
        raise StepFailed(failure.node, failure.step, cause) from None


def drift(cluster: LiveCluster) -> str:
    is_gone = firewall.is_wanted(cluster.plan) and not cluster.api.get(firewall.DAEMONS)
    return "nothing enforces NetworkPolicy" if is_gone else ""


def _declare(cluster: LiveCluster) -> None:
    def apply() -> None:
        for path, whole in firewall.objects(cluster.plan).items():
            cluster.api.apply(path, whole)

    cluster.until("cluster", _STEP, apply)


def _require_in_force(cluster: LiveCluster) -> None:
    """A node that is down cannot hold up the run. It starts its pod when it returns."""
    digest, found = firewall.digest(cluster.plan), nodes.all_nodes(cluster)
    covered = {
        pod["spec"].get("nodeName")
        for pod in cluster.api.items(_PODS)
        if nodes.annotation(pod, firewall.DIGEST) == digest and health.is_ready(pod)
    }
    up = [node.name for node in _linux_members(cluster) if node.name in found and health.is_ready(found[node.name])]
    if open_nodes := [name for name in up if name not in covered]:
        raise NotYet(f"kube-router has not loaded its rules on {', '.join(open_nodes)}")


def _withdraw(cluster: LiveCluster) -> None:
    """The rules outlive the pods, and would go on blocking whichever pods come to have the same addresses."""
    step = "stop enforcing NetworkPolicy"

    def pods_are_gone() -> None:
        cluster.api.delete(firewall.DAEMONS)
        if left := {pod["spec"].get("nodeName") for pod in cluster.api.items(_PODS)} & {node.name for node in up}:
            raise NotYet(f"kube-router still runs on {', '.join(sorted(left))}")

    def forget() -> None:
        # The account goes last: while it is there, the next run knows that this one did not finish.
        for path in (firewall.BINDING, firewall.ROLE, firewall.ACCOUNT):
            cluster.api.delete(path)

    if not cluster.until("cluster", step, lambda: cluster.api.get(firewall.ACCOUNT)):
        return
    members = _linux_members(cluster)
    up = [node for node, answers in zip(members, side_by_side(cluster.answers, members), strict=True) if answers]
    cluster.until("cluster", step, pods_are_gone)
    side_by_side(lambda node: cluster.run(node, cluster.step(node, "clear-policies")), up)
    for node in members:
        if node not in up:
            cluster.report(f"warning: {node.name} does not answer; it keeps NetworkPolicy's rules until it reboots")
    cluster.until("cluster", step, forget)


def _linux_members(cluster: LiveCluster) -> list[Node]:
    return [node for node in cluster.plan.members if node.os == "linux"]

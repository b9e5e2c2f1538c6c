"""Node objects: their readiness, and the labels, taints and stamp that kubehatch keeps on them."""

import json

from ..spec import Node, Plan, Role
from ..transport import NotYet
from .api import Object
from .live import LiveCluster

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
STAMP = "kubehatch.io/configured"
"""The node's stamp, as its host has it too. Reading it here saves a visit to every host."""
CORDONED = "kubehatch.io/cordoned"
"""Present while the cordon is kubehatch's own, so that a run after a kill lifts it."""
OWNED = "kubehatch.io/owned"
"""The labels and taints that came from the stack file. Any others are other people's, and stay."""
CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"


def all_nodes(cluster: LiveCluster) -> dict[str, Object]:
    return {item["metadata"]["name"]: item for item in cluster.api.items(NODES)}


def registered(cluster: LiveCluster, name: str) -> Object:
    found: Object | None = cluster.api.get(f"{NODES}/{name}")
    if not found:
        raise NotYet("its Node has not registered")
    return found


def annotation(found: Object, key: str) -> str | None:
    value: str | None = found["metadata"].get("annotations", {}).get(key)
    return value


def annotate(cluster: LiveCluster, name: str, annotations: dict[str, str | None]) -> None:
    change = {"metadata": {"annotations": annotations}}
    cluster.until(name, "annotate", lambda: cluster.api.patch(f"{NODES}/{name}", change))


def why_not_ready(plan: Plan, found: Object) -> str | None:
    conditions = found.get("status", {}).get("conditions", [])
    ready: Object = next((condition for condition in conditions if condition["type"] == "Ready"), {})
    waits_for_own_network = plan.spec.network.cni != "routed" and "NetworkPluginNotReady" in ready.get("message", "")
    if ready.get("status") == "True" or waits_for_own_network:
        return None
    return f"its Node is not Ready: {ready.get('message', 'the kubelet has not reported')}"


def correction(node: Node, found: Object) -> Object | None:
    """The patch that brings a Node's labels, taints and pod subnet in line with the plan, if it needs one."""
    metadata, spec = found["metadata"], found.get("spec", {})
    labels = {**node.labels, **({CONTROL_PLANE_LABEL: ""} if node.role is Role.CONTROL_PLANE else {})}
    slots = [f"{taint.key}:{taint.effect}" for taint in node.taints]
    owned = json.dumps({"labels": sorted(labels), "taints": sorted(slots)})
    before = json.loads(annotation(found, OWNED) or owned)
    present = spec.get("taints", [])
    taints = [taint for taint in present if f"{taint['key']}:{taint['effect']}" not in {*before["taints"], *slots}]
    taints += [taint.as_object() for taint in node.taints]
    wanted = dict.fromkeys(before["labels"]) | labels
    if (
        annotation(found, OWNED) == owned
        and all(metadata.get("labels", {}).get(key) == value for key, value in wanted.items())
        and _unordered(present) == _unordered(taints)
        and "podCIDR" in spec
    ):
        return None
    return {
        # Taints are patched as one list, so the patch must lose to any write since the read.
        "metadata": {"resourceVersion": metadata["resourceVersion"], "labels": wanted, "annotations": {OWNED: owned}},
        "spec": {"taints": taints, "podCIDR": str(node.pod_subnet), "podCIDRs": [str(node.pod_subnet)]},
    }


def label(cluster: LiveCluster, node: Node) -> None:
    def attempt() -> None:
        if patch := correction(node, registered(cluster, node.name)):
            cluster.api.patch(f"{NODES}/{node.name}", patch)

    cluster.until(node.name, "label", attempt)


def _unordered(taints: list[Object]) -> set[tuple[str, str, str]]:
    return {(taint["key"], taint.get("value", ""), taint["effect"]) for taint in taints}

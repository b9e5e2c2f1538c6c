"""The conditions on which steps end: a node that serves, and a cluster whose DNS answers."""

import base64
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import filterfalse

lazy import dns.exception
lazy import dns.message

from ..spec import Node, Role
from ..transport import NotYet, StepFailed
from . import kubelet_serving, nodes
from .api import Object
from .live import BRIEFLY, LiveCluster, api_server, side_by_side

_SYSTEM_PODS = "/api/v1/namespaces/kube-system/pods"
_DNS_PODS = f"{_SYSTEM_PODS}?labelSelector=k8s-app=kube-dns"


def await_node(cluster: LiveCluster, node: Node) -> None:
    """Until the Node is Ready at the plan's version, and the API server can reach its kubelet with verified TLS."""
    version = f"v{cluster.plan.spec.kubernetes_version}"

    def serves() -> None:
        found = nodes.registered(cluster, node.name)
        kubelet_serving.require_serving(cluster, node)
        if reason := nodes.why_not_ready(cluster.plan, found):
            raise NotYet(reason)
        if (running := found["status"]["nodeInfo"]["kubeletVersion"]).partition("+")[0] != version:
            raise NotYet(f"its kubelet reports {running}, not {version}")
        if node.role is Role.CONTROL_PLANE:
            cluster.api.require_ready(api_server(node))

    await_with_logs(cluster, node, "become Ready", serves)


def await_with_logs(cluster: LiveCluster, node: Node, step: str, condition: Callable[[], object]) -> None:
    try:
        cluster.until(node.name, step, condition)
    except StepFailed as failure:
        logs = "(the host does not answer)"
        with suppress(StepFailed):
            logs = cluster.run(node, cluster.step(node, "logs"), BRIEFLY)
        raise StepFailed(node.name, step, f"{failure.cause}\n{logs}") from None


def await_pod_network(cluster: LiveCluster, arrived: Collection[Node]) -> None:
    """A join does not wait for a pod network that comes as a chart, since the chart comes after the joins."""

    def ready() -> None:
        found = nodes.all_nodes(cluster)
        if waiting := [node.name for node in arrived if node.name not in found or not is_ready(found[node.name])]:
            raise NotYet(f"{cluster.plan.spec.network.cni} has not made {', '.join(waiting)} Ready")

    try:
        # The wait includes the pull of its images.
        cluster.until("cluster", "start its pod network", ready)
    except StepFailed as failure:
        raise StepFailed(failure.node, failure.step, "\n".join([failure.cause, *pod_troubles(cluster)])) from None


def await_dns(cluster: LiveCluster, askers: Iterable[Node]) -> None:
    """Until the DNS Service answers each of these nodes. That takes kube-proxy, a pod and the routes to it."""
    plan = cluster.plan
    name = "kubernetes.default.svc.cluster.local."

    def resolves(node: Node) -> None:
        query = dns.message.make_query(name, "A")
        wire = base64.b64encode(query.to_wire()).decode()
        # On Windows only pods reach a Service's address, so the host asks a DNS pod. That still takes the routes.
        server = _dns_pod_address(cluster) if node.os == "windows" else str(plan.dns_address)
        step = cluster.step(node, "resolve", SERVER=server, QUERY=wire, PATIENCE=str(0.25 * plan.slowdown))
        outcome = "no answer"
        with suppress(dns.exception.DNSException):
            answer = dns.message.from_wire(base64.b64decode(cluster.run(node, step)))
            if str(plan.spec.network.service_cidr[1]) in (
                str(record) for records in answer.answer for record in records
            ):
                return
            outcome = answer.rcode().name
        raise NotYet(f"cluster DNS at {server} does not resolve {name} ({outcome})")

    try:
        side_by_side(lambda node: cluster.until(node.name, "check cluster DNS", lambda: resolves(node)), askers)
    except StepFailed as failure:
        raise StepFailed(failure.node, failure.step, "\n".join([failure.cause, *pod_troubles(cluster)])) from None


def _dns_pods(cluster: LiveCluster) -> list[Object]:
    return [pod for pod in cluster.api.items(_DNS_PODS) if "deletionTimestamp" not in pod["metadata"]]


def _dns_pod_address(cluster: LiveCluster) -> str:
    for pod in _dns_pods(cluster):
        if address := pod["status"].get("podIP"):
            return str(address)
    raise NotYet("no DNS pod has an address")


def spread_dns(cluster: LiveCluster, members: Iterable[Node]) -> None:
    """Both DNS pods start on the only node that exists after init. One moves, so that DNS outlives any node."""
    # The DNS pods tolerate the control planes' own taint, and no other.
    welcoming = {
        node.name
        for node in members
        if node.os == "linux" and all(taint.key == nodes.CONTROL_PLANE_LABEL for taint in node.taints)
    }

    def move_one() -> None:
        pods = _dns_pods(cluster)
        hosts = {pod["spec"].get("nodeName") for pod in pods}
        if len(pods) > 1 and len(hosts) == 1 and None not in hosts and welcoming - hosts:
            # Where only one serves yet, that one stays.
            cluster.api.delete(f"{_SYSTEM_PODS}/{min(pods, key=is_ready)['metadata']['name']}")

    if welcoming:
        cluster.until("cluster", "spread its DNS pods", move_one)


def is_ready(found: Object) -> bool:
    """Of a pod or a Node."""
    return any(
        state["type"] == "Ready" and state["status"] == "True" for state in found["status"].get("conditions", [])
    )


def pod_troubles(cluster: LiveCluster) -> list[str]:
    lines = []
    with suppress(NotYet):
        for namespace in ("kube-system", "tigera-operator", "calico-system"):
            place = f"/api/v1/namespaces/{namespace}"
            for pod in filterfalse(is_ready, cluster.api.items(f"{place}/pods")):
                name = pod["metadata"]["name"]
                events = cluster.api.items(f"{place}/events?fieldSelector=involvedObject.name={name}")
                warnings = [event["message"] for event in events if event["type"] == "Warning"]
                lines.append(f"pod {name} is not ready: {warnings[-1] if warnings else pod['status']['phase']}")
    return lines

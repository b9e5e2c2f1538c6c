"""Bringing existing nodes in line with the plan, in turn: upgrades, new settings and new sizes."""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import batched

import yaml

from ..render import kubeadm
from ..render.documents import to_yaml
from ..spec import Node, Role, Version
from ..transport import StepFailed
from . import control_plane, linux, nodes, resize, systems
from .addons import roll_addons
from .drain import drained, lift_cordon
from .etcd import Etcd
from .health import await_node, await_with_logs
from .live import LiveCluster, side_by_side

CHANGING = "changing"
"""A node's stamp while it is worked on. It matches no plan, so the node is visited again even if the edit is undone."""
_KUBEADM_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"


def roll(cluster: LiveCluster, stale: Sequence[Node]) -> None:
    """No kubelet may be newer than any API server, so every control plane's pods come before any kubelet."""
    etcd_nodes, control_planes, workers = (
        [node for node in stale if node.role is role] for role in (Role.ETCD, Role.CONTROL_PLANE, Role.WORKER)
    )
    if etcd_nodes or control_planes:
        _refuse_downgrade(cluster, [*etcd_nodes, *control_planes])
        if _published_version(cluster) != cluster.plan.spec.kubernetes_version:
            _begin_upgrade(cluster, [*etcd_nodes, *control_planes, *workers])
    for node in etcd_nodes:
        _roll_pods(cluster, node)
        _roll_kubelet(cluster, node)
    for node in control_planes:
        _roll_pods(cluster, node)
    if control_planes:
        roll_addons(cluster)
    for node in control_planes:
        _roll_kubelet(cluster, node)
    for batch in batched(workers, cluster.plan.spec.max_unavailable, strict=False):
        side_by_side(lambda node: _roll_kubelet(cluster, node), batch)


def _refuse_downgrade(cluster: LiveCluster, stale: Sequence[Node]) -> None:
    target = cluster.plan.spec.kubernetes_version
    for node, facts in zip(stale, side_by_side(cluster.inspect, stale), strict=True):
        if facts.api_server and Version.parse(facts.api_server) > target:
            cause = f"it already runs {facts.api_server}, and Kubernetes cannot be downgraded"
            raise StepFailed(node.name, "upgrade", f'{cause}; set kubernetesVersion: "{facts.api_server}" to go on')


def _begin_upgrade(cluster: LiveCluster, stale: Sequence[Node]) -> None:
    """The downloads need not go in turn, and one that fails should do so before any node has changed."""

    def stock_up(node: Node) -> None:
        if node.os == "linux" and cluster.answers(node):
            linux.stock_up(cluster, node)

    side_by_side(stock_up, stale)
    if cluster.plan.etcd_members:
        holder, path = cluster.until("cluster", "snapshot etcd", lambda: Etcd(cluster).snapshot("upgrade"))
        cluster.report(f"{holder.name}: saved an etcd snapshot as {path}")


def _published_version(cluster: LiveCluster) -> Version:
    published = cluster.until("cluster", "read its configuration", lambda: cluster.api.get(_KUBEADM_CONFIG))
    return Version.parse(yaml.safe_load(published["data"]["ClusterConfiguration"])["kubernetesVersion"])


def _roll_pods(cluster: LiveCluster, node: Node) -> None:
    plan, keys = cluster.plan, cluster.keys
    cluster.report(f"{node.name}: updating its control plane")
    facts = cluster.inspect(node)
    _mark(cluster, node, CHANGING)
    systems.of(node).prepare(cluster, node, facts.prepared)
    _require_others_can_serve(cluster, node)
    step = control_plane.static_pods(plan, node, keys).with_values(ALONE="yes" * (len(plan.control_planes) == 1))
    upgrade, publication = "", ""
    if node.role is Role.CONTROL_PLANE:
        # kubeadm's upgrade takes its settings from the cluster, and raises the version there by itself.
        published = _published_version(cluster)
        publication = to_yaml(*kubeadm.init_documents(plan, node, published))
        if published != plan.spec.kubernetes_version:
            upgrade = "apply"
        elif facts.api_server != str(published):
            upgrade = "node"
    configuration = to_yaml(kubeadm.upgrade_configuration(plan))
    cluster.run(node, step.with_values(PUBLICATION=publication, UPGRADE=upgrade, UPGRADE_CONFIGURATION=configuration))
    cluster.run(node, control_plane.services(plan, node, keys))


def _roll_kubelet(cluster: LiveCluster, node: Node) -> None:
    cluster.report(f"{node.name}: updating its host and kubelet")
    system, is_member = systems.of(node), node.role is not Role.ETCD
    _mark(cluster, node, CHANGING)
    # Downloads come before the drain, so that a broken mirror costs no pod its place.
    system.prepare(cluster, node, cluster.inspect(node).prepared)
    resizing = resize.is_needed(cluster, node)
    must_drain = is_member and (resizing or _kubelet_version(cluster, node) != cluster.plan.spec.kubernetes_version)
    with drained(cluster, node.name) if must_drain else nullcontext():
        # A new kubelet restarts the static pods, as a new size does.
        if must_drain or not is_member:
            _require_others_can_serve(cluster, node)
        if resizing:
            resize.resize(cluster, node)
        if is_member:
            # The kubelet's settings come from the cluster, which is down with its only control plane.
            cluster.until(node.name, "reach the API", lambda: cluster.api.require_ready(cluster.plan.endpoint))
        system.configure_kubelet(cluster, node)
        if is_member:
            await_node(cluster, node)
        else:
            await_with_logs(cluster, node, "restart etcd", Etcd(cluster).require_healthy)
    if is_member:
        lift_cordon(cluster, node.name)
    _mark(cluster, node, systems.stamp(cluster.plan, node, cluster.keys))


def _kubelet_version(cluster: LiveCluster, node: Node) -> Version:
    found = cluster.until(node.name, "upgrade", lambda: nodes.registered(cluster, node.name))
    return Version.parse(found["status"]["nodeInfo"]["kubeletVersion"].partition("+")[0])


def _require_others_can_serve(cluster: LiveCluster, node: Node) -> None:
    def check() -> None:
        if node in cluster.plan.etcd_members:
            etcd = Etcd(cluster)
            etcd.require_quorum_without(node.name, leaving=False)
            etcd.hand_over_leadership(node.name)
        if node.role is Role.CONTROL_PLANE:
            present = nodes.all_nodes(cluster).keys() & {other.name for other in cluster.plan.control_planes}
            if present - {node.name}:
                cluster.control_plane(excluding=[node.name])

    cluster.until(node.name, "wait for the other control planes", check)


def _mark(cluster: LiveCluster, node: Node, stamp: str) -> None:
    if node.role is not Role.ETCD:
        nodes.annotate(cluster, node.name, {nodes.STAMP: stamp})

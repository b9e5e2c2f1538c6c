"""etcd's data out of a cluster, and back into one."""

import base64
import gzip
from contextlib import suppress

from ..render import kubeadm
from ..render.documents import to_yaml
from ..spec import Node
from ..spec.values import MIB
from ..transport import Step, StepFailed, Unreachable
from . import external_etcd
from .etcd import Etcd
from .health import await_node
from .init import make_ready, run_init
from .leave import reset
from .live import BRIEFLY, LiveCluster, side_by_side

_PIECE = 16 * MIB
"""A step is unpacked in the node's memory, so a snapshot travels in pieces."""


def take_snapshot(cluster: LiveCluster) -> bytes:
    _require_own_etcd(cluster, "back up")
    node, path = cluster.until("cluster", "snapshot etcd", lambda: Etcd(cluster).snapshot("backup"))
    return gzip.decompress(base64.b64decode(cluster.run(node, cluster.step(node, "send-snapshot", SNAPSHOT=path))))


def restore(cluster: LiveCluster, snapshot: bytes) -> None:
    """Rebuild the control plane from a snapshot, on one node. The other control planes' joins then bring them back.

    Every control plane and etcd node must answer: one that was missed would go on serving the old data.
    """
    _require_own_etcd(cluster, "restore")
    plan = cluster.plan
    hosts, holder, first = (*plan.control_planes, *plan.etcd_nodes), plan.etcd_members[0], plan.control_planes[0]
    side_by_side(lambda node: make_ready(cluster, node, cluster.inspect(node)), hosts)
    # Nothing is reset until the snapshot has proved whole.
    _unpack(cluster, holder, snapshot)
    side_by_side(lambda node: reset(cluster, node), hosts)
    cluster.report(
        f"{holder.name}: starting from the snapshot; earlier data is kept in /var/lib/kubehatch/previous-etcd"
    )
    if plan.etcd_nodes:
        external_etcd.restore_etcd(cluster)
    run_init(cluster, first, restored=plan.stacked_etcd)
    await_node(cluster, first)
    side_by_side(lambda node: _restart_kubelet(cluster, node), plan.workers)


def _unpack(cluster: LiveCluster, node: Node, snapshot: bytes) -> None:
    for offset in range(0, len(snapshot), _PIECE):
        piece = {"/piece": snapshot[offset : offset + _PIECE]}
        cluster.run(node, Step("receive-snapshot", {"OFFSET": str(offset)}, piece, cluster.plan.deadline("join")))
    images = to_yaml(kubeadm.image_configuration(cluster.plan, node))
    cluster.run(node, cluster.step(node, "unpack-snapshot", IMAGES=images, PEER_URL=kubeadm.peer_url(node.address)))


def _restart_kubelet(cluster: LiveCluster, node: Node) -> None:
    """Its Node may be newer than the snapshot. A worker that is down or new is left to its join."""
    with suppress(Unreachable):
        if cluster.inspect(node, BRIEFLY).joined:
            cluster.run(node, cluster.step(node, "restart-kubelet"))


def _require_own_etcd(cluster: LiveCluster, step: str) -> None:
    if not cluster.plan.etcd_members:
        raise StepFailed("cluster", step, "its etcd is one that you run yourself (etcd.existing); use that one's tools")

"""The cluster's own record of who is planned and who must still leave.

The approver of kubelet certificates reads it. It also outlives a failed run, which the stack's state does not:
a node that joined in a run that failed later is still found and removed.
"""

import json
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Network

from ..spec import Host, Node, Role
from . import nodes
from .live import LiveCluster

_RECORD = "/api/v1/namespaces/kube-system/configmaps/kubehatch-nodes"
_KNOWN = "kubehatch.io/known"


def publish(cluster: LiveCluster, forget_departed: bool = False) -> None:
    known = {} if forget_departed else _known(cluster)
    known |= {node.name: [node.role.value, str(node.address)] for node in cluster.plan.nodes}
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "kubehatch-nodes", "annotations": {_KNOWN: json.dumps(known, sort_keys=True)}},
        "data": {node.name: str(node.address) for node in cluster.plan.members},
    }
    cluster.until("cluster", "publish the plan", lambda: cluster.api.apply(_RECORD, body))


def departed(cluster: LiveCluster, earlier: Mapping[str, Node]) -> list[Node]:
    """The nodes that left the plan. `earlier` tells how to log in to them; one that it lacks is in no pool."""
    strays = {
        name: Node(name, Role(role), "linux", "", IPv4Address(ip), IPv4Network(0), frozendict(), (), Host(address=ip))
        for name, (role, ip) in _known(cluster).items()
        if name not in cluster.plan.by_name
    }
    return [node for name, node in {**strays, **earlier}.items() if name not in cluster.plan.by_name]


def _known(cluster: LiveCluster) -> dict[str, list[str]]:
    def read() -> dict[str, list[str]]:
        found = cluster.api.get(_RECORD)
        return dict(json.loads((found and nodes.annotation(found, _KNOWN)) or "{}"))

    return cluster.until("cluster", "reach its API (a second cluster is never made)", read)

"""The certificate with which a kubelet serves the API server."""

from datetime import timedelta
from typing import TYPE_CHECKING

from ..spec import Node, Plan
from ..transport import NotYet
from .pki import Keys
lazy from . import nodes

if TYPE_CHECKING:
    from .live import LiveCluster

_REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
_SERVING = f"{_REQUESTS}?fieldSelector=spec.signerName=kubernetes.io/kubelet-serving"


def first_certificate(plan: Plan, node: Node, keys: Keys) -> dict[str, str]:
    """With this file a new kubelet serves at once. It asks for each later certificate, which the approver checks."""
    life, algorithm = timedelta(seconds=plan.spec.certificates.validity), plan.spec.certificates.algorithm
    issued = keys.ca.issue(f"system:node:{node.name}", life, "system:nodes", [node.name, node.address], algorithm)
    return {"/var/lib/kubelet/pki/kubelet-server-first.pem": issued.certificate + issued.key}


def require_serving(cluster: LiveCluster, node: Node) -> None:
    try:
        cluster.api.get(f"{nodes.NODES}/{node.name}/proxy/healthz")
    except NotYet as reason:
        verdicts = ""
        requests = cluster.api.items(_SERVING)
        if any(item["spec"]["username"] == f"system:node:{node.name}" and not item["status"] for item in requests):
            approver = cluster.control_plane()
            verdicts = cluster.run(approver, cluster.step(approver, "job", JOB=["approve", node.name]))
        raise NotYet(f"its kubelet does not serve: {reason}\n{verdicts}".strip()) from None

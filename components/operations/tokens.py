"""Bootstrap tokens, active only for the length of one join."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from ..spec import Node
from ..transport import NotYet
from .live import LiveCluster

_SECRETS = "/api/v1/namespaces/kube-system/secrets"


@contextmanager
def active(cluster: LiveCluster, node: Node, token: str) -> Iterator[None]:
    identifier, _, secret = token.partition(".")
    # If this process is killed, the token still expires by itself.
    expiry = datetime.now(UTC) + timedelta(seconds=cluster.plan.deadline("join"), minutes=5)
    fields = {
        "token-id": identifier,
        "token-secret": secret,
        "description": f"joins {node.name}",
        "expiration": expiry.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    metadata = {"name": f"bootstrap-token-{identifier}"}
    body = {"apiVersion": "v1", "kind": "Secret", "type": "bootstrap.kubernetes.io/token", "metadata": metadata}

    def signed() -> None:
        # kubeadm would otherwise find no signature, and sleep five seconds before it looks again.
        if (
            f"jws-kubeconfig-{identifier}"
            not in cluster.api.get("/api/v1/namespaces/kube-public/configmaps/cluster-info")["data"]
        ):
            raise NotYet("no controller manager has signed cluster-info for the token")

    path = f"{_SECRETS}/{metadata['name']}"
    cluster.until(node.name, "activate its token", lambda: cluster.api.apply(path, body | {"stringData": fields}))
    try:
        cluster.until(node.name, "activate its token", signed)
        yield
    finally:
        revoke(cluster, node, token)


def revoke(cluster: LiveCluster, node: Node, token: str) -> None:
    path = f"{_SECRETS}/bootstrap-token-{token.partition('.')[0]}"
    cluster.until(node.name, "delete its token", lambda: cluster.api.delete(path), 30 * cluster.plan.slowdown)

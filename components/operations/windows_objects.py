"""What Windows nodes need in the cluster: their RuntimeClass, and a credential for each one's kube-proxy."""

import base64

from ..render.access import kubeconfig_for
from ..spec import Node
from ..spec.resolve import WINDOWS_TAINT
from ..transport import NotYet
from .api import Object
from .live import LiveCluster

ACCOUNT = "kube-proxy-windows"
_SYSTEM = "/api/v1/namespaces/kube-system"
_RBAC = "rbac.authorization.k8s.io"


def declare_runtime_class(cluster: LiveCluster, node: Node) -> None:
    scheduling = {"nodeSelector": {"kubernetes.io/os": "windows"}, "tolerations": [WINDOWS_TAINT.as_object()]}
    whole = _object("node.k8s.io/v1", "RuntimeClass", "windows", handler="runhcs-wcow-process", scheduling=scheduling)
    path = "/apis/node.k8s.io/v1/runtimeclasses/windows"
    cluster.until(node.name, "declare the RuntimeClass", lambda: cluster.api.apply(path, whole))


def issue_kube_proxy_kubeconfig(cluster: LiveCluster, node: Node) -> str:
    """A token with kube-proxy's own role and no more. Unlike a certificate, it needs no renewal and can be revoked."""
    binding = _object(
        f"{_RBAC}/v1",
        "ClusterRoleBinding",
        f"kubehatch:{ACCOUNT}",
        roleRef={"apiGroup": _RBAC, "kind": "ClusterRole", "name": "system:node-proxier"},
        subjects=[{"kind": "ServiceAccount", "namespace": "kube-system", "name": ACCOUNT}],
    )
    secret = _object("v1", "Secret", _secret_name(node), type="kubernetes.io/service-account-token")
    secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": ACCOUNT}

    def token() -> str:
        cluster.api.apply(f"{_SYSTEM}/serviceaccounts/{ACCOUNT}", _object("v1", "ServiceAccount", ACCOUNT))
        cluster.api.apply(f"/apis/{_RBAC}/v1/clusterrolebindings/kubehatch:{ACCOUNT}", binding)
        filled = cluster.api.apply(f"{_SYSTEM}/secrets/{_secret_name(node)}", secret)
        if "token" not in filled.get("data", {}):
            raise NotYet("no controller manager has issued the token")
        return base64.b64decode(filled["data"]["token"]).decode()

    user = {"token": cluster.until(node.name, "issue kube-proxy's token", token)}
    return kubeconfig_for(user, ACCOUNT, cluster.plan.endpoint, cluster.keys.ca.certificate)


def revoke_kube_proxy_token(cluster: LiveCluster, node: Node) -> None:
    path = f"{_SYSTEM}/secrets/{_secret_name(node)}"
    cluster.until(node.name, "revoke kube-proxy's token", lambda: cluster.api.delete(path))


def _secret_name(node: Node) -> str:
    return f"{ACCOUNT}-{node.name}"


def _object(version: str, kind: str, name: str, **fields: object) -> Object:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}

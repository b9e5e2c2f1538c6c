"""The kubelet's configuration and flags."""

from ..spec import Node, Plan
from .documents import Document, merge

CRI_SOCKETS = frozendict(
    linux="unix:///run/containerd/containerd.sock",
    windows="npipe:////./pipe/containerd-containerd",
)
BOOTSTRAP = "/etc/kubernetes/bootstrap-endpoint.conf"


def configuration(plan: Plan) -> Document:
    ours = {"cgroupDriver": "systemd", "serverTLSBootstrap": True, "serializeImagePulls": False}
    return merge(ours, plan.spec.kubelet) | {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
    }


def standalone_configuration(plan: Plan) -> Document:
    """For an etcd node, whose kubelet runs one static pod and knows no API server."""
    return configuration(plan) | {
        "address": "127.0.0.1",
        "authentication": {"anonymous": {"enabled": False}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "enableServer": False,
        "serverTLSBootstrap": False,
        "staticPodPath": "/etc/kubernetes/manifests",
    }


def flags(plan: Plan, node: Node) -> dict[str, str]:
    return {
        "container-runtime-endpoint": CRI_SOCKETS[node.os],
        "hostname-override": node.name,
        # Without it, a kubelet may take the virtual IP for its own.
        "node-ip": str(node.address),
    } | dict(sorted(plan.spec.extra_args.kubelet.items()))


def registration_flags(node: Node) -> dict[str, str]:
    """What counts only when the Node is first made: its taints are there before any pod can be."""
    return {"register-with-taints": ",".join(map(str, node.taints))} if node.taints else {}


def as_arguments(named: dict[str, str]) -> list[str]:
    return [f"--{name}={value}" for name, value in named.items()]

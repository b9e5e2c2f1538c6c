"""kubeadm's documents."""

import base64
import re
from collections.abc import Mapping

from ..spec import API_PORT, Node, Plan, Role, Version
from ..spec.values import PATCH_TARGETS
from . import kubelet
from .api_server import extras
from .documents import Document, merge, to_yaml

PKI = "/etc/kubernetes/pki"
PATCHES = "/etc/kubehatch/patches"
ENCRYPTION = f"{PKI}/encryption.yaml"
PLACEHOLDER_TOKEN = "000000.0000000000000000"
PLACEHOLDER_HASH = f"sha256:{'0' * 64}"

# CoreDNS is ready within a second, but as kubeadm ships it, it is asked only every ten.
_QUICK_DNS = {
    "spec": {"template": {"spec": {"containers": [{"name": "coredns", "readinessProbe": {"periodSeconds": 1}}]}}}
}

# An emulated API server can stall for longer than a lease lasts, and a component that loses its lease exits.
_PATIENT_LEADER = {
    "leader-elect-lease-duration": "90s",
    "leader-elect-renew-deadline": "75s",
    "leader-elect-retry-period": "15s",
}
_PATIENT_WITH_ETCD = {"etcd-healthcheck-timeout": "20s", "etcd-readycheck-timeout": "20s"}


def documents_of(plan: Plan, node: Node) -> list[Document]:
    """What `kubehatch render` shows. Any control plane may be the one that runs init; the first one is shown so."""
    if node.role is Role.ETCD:
        return etcd_documents(plan, node, {peer.name: str(peer.address) for peer in plan.etcd_nodes})
    if node is plan.control_planes[0]:
        return init_documents(plan, node)
    return [join_configuration(plan, node, PLACEHOLDER_TOKEN, PLACEHOLDER_HASH)]


def init_documents(plan: Plan, node: Node, version: Version | None = None) -> list[Document]:
    return [
        _init_configuration(plan, node),
        cluster_configuration(plan, version),
        kubelet.configuration(plan),
        kube_proxy_configuration(plan),
    ]


def etcd_documents(plan: Plan, node: Node, peers: Mapping[str, str], state: str = "new") -> list[Document]:
    members = ",".join(f"{name}={peer_url(address)}" for name, address in peers.items())
    etcd = _local_etcd(plan, {"initial-cluster": members, "initial-cluster-state": state})
    return [_init_configuration(plan, node), _cluster_basics(plan) | {"etcd": etcd}]


def image_configuration(plan: Plan, node: Node) -> Document:
    """Just enough for `kubeadm config images list`, so that a changed flag does not prepare a host again."""
    return _kind("ClusterConfiguration") | {
        "kubernetesVersion": f"v{plan.spec.kubernetes_version}",
        "etcd": {"local": _etcd_image(plan) if node in plan.etcd_members else {}},
    }


def peer_url(address: object) -> str:
    return f"https://{address}:2380"


def cluster_configuration(plan: Plan, version: Version | None = None) -> Document:
    spec, extra = plan.spec, extras(plan, PKI)
    api_server = {
        "encryption-provider-config": ENCRYPTION,
        "kubelet-certificate-authority": f"{PKI}/ca.crt",
        # Otherwise open watches hold a stopping API server until it is killed.
        "shutdown-watch-termination-grace-period": "2s",
    }
    controller_manager = {
        "allocate-node-cidrs": "false",
        # At its default rate it takes five seconds to start its controllers, and every join waits for them.
        "kube-api-qps": "100",
        "kube-api-burst": "200",
        "leader-elect-retry-period": "1s",
    }
    if spec.emulation:
        api_server |= _PATIENT_WITH_ETCD
        controller_manager |= _PATIENT_LEADER
    return _cluster_basics(plan, version) | {
        "controlPlaneEndpoint": plan.endpoint,
        "networking": {"podSubnet": str(spec.network.pod_cidr), "serviceSubnet": str(spec.network.service_cidr)},
        "apiServer": {
            "certSANs": list(spec.certificates.extra_names),
            "extraArgs": _pod_arguments(api_server | extra.flags | spec.extra_args.api_server),
            **({"extraVolumes": extra.volumes} if extra.volumes else {}),
        },
        "controllerManager": {"extraArgs": _pod_arguments(controller_manager | spec.extra_args.controller_manager)},
        "scheduler": {
            "extraArgs": _pod_arguments((_PATIENT_LEADER if spec.emulation else {}) | spec.extra_args.scheduler)
        },
        "etcd": _local_etcd(plan, {}) if plan.stacked_etcd else _external_etcd(plan),
    }


def join_configuration(plan: Plan, node: Node, token: str, discovery_hash: str) -> Document:
    discovery = {"apiServerEndpoint": plan.endpoint, "token": token, "caCertHashes": [discovery_hash]}
    document = _kind("JoinConfiguration") | _node_basics(plan, node) | {"discovery": {"bootstrapToken": discovery}}
    if node.role is Role.CONTROL_PLANE:
        document["controlPlane"] = {"localAPIEndpoint": _api_endpoint(node)}
    return document


def upgrade_configuration(plan: Plan) -> Document:
    shared = {"patches": {"directory": PATCHES}, "ignorePreflightErrors": list(plan.spec.ignore_preflight_errors)}
    return _kind("UpgradeConfiguration") | {
        "apply": shared | {"kubernetesVersion": f"v{plan.spec.kubernetes_version}", "forceUpgrade": True},
        "node": shared,
        "timeouts": _timeouts(plan),
    }


def kube_proxy_configuration(plan: Plan) -> Document:
    return merge({"mode": "nftables"}, plan.spec.kube_proxy) | {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
    }


def patch_files(plan: Plan, node: Node) -> dict[str, str]:
    """By path. kubeadm applies them in the order of their names: kubehatch's, then the user's."""
    patches: Document = _emulation_patches() if plan.spec.emulation else {"corednsdeployment0+strategic": _QUICK_DNS}
    for name, patch in plan.spec.patches.items():
        patches[re.sub(f"^({PATCH_TARGETS})", r"\g<1>1", name)] = patch
    return {f"{PATCHES}/{name}.yaml": to_yaml(patch) for name, patch in patches.items() if node.takes_patch(name)}


def _emulation_patches() -> Document:
    """A probe each second takes much of an emulated node, and a late answer gets a working pod killed."""
    # Each switch between threads empties QEMU's caches, and Go switches far less on one processor.
    calm = {"env": [{"name": "GOMAXPROCS", "value": "1"}, {"name": "GOGC", "value": "200"}]}
    alive = calm | {"livenessProbe": {"periodSeconds": 60, "timeoutSeconds": 60, "failureThreshold": 10}}
    ready = {"readinessProbe": {"periodSeconds": 15, "timeoutSeconds": 15}}
    probes = {"etcd": ready, "kube-apiserver": ready, "kube-controller-manager": {}, "kube-scheduler": ready}
    patches: Document = {
        f"{pod}0+strategic": {"spec": {"containers": [{"name": pod, **alive, **own}]}} for pod, own in probes.items()
    }
    dns = {"containers": [{"name": "coredns", **alive, **ready}]}
    return patches | {"corednsdeployment0+strategic": {"spec": {"template": {"spec": dns}}}}


def encryption_configuration(key: bytes) -> Document:
    secretbox = {"keys": [{"name": "key1", "secret": base64.b64encode(key).decode()}]}
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": [{"secretbox": secretbox}]}],
    }


def _kind(kind: str) -> Document:
    return {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": kind}


def _cluster_basics(plan: Plan, version: Version | None = None) -> Document:
    return _kind("ClusterConfiguration") | {
        "kubernetesVersion": f"v{version or plan.spec.kubernetes_version}",
        "encryptionAlgorithm": plan.spec.certificates.algorithm,
        "certificateValidityPeriod": f"{plan.spec.certificates.validity}s",
    }


def _init_configuration(plan: Plan, node: Node) -> Document:
    # kubeadm insists on making a token. Nobody learns this one, and it has expired when init ends.
    extras = {"localAPIEndpoint": _api_endpoint(node), "bootstrapTokens": [{"ttl": "1s", "description": "unused"}]}
    return _kind("InitConfiguration") | _node_basics(plan, node) | extras


def _node_basics(plan: Plan, node: Node) -> Document:
    registration = {
        "name": node.name,
        "criSocket": kubelet.CRI_SOCKETS[node.os],
        "taints": [taint.as_object() for taint in node.taints],
        "kubeletExtraArgs": [{"name": name, "value": value} for name, value in kubelet.flags(plan, node).items()],
        "ignorePreflightErrors": list(plan.spec.ignore_preflight_errors),
    }
    return {"nodeRegistration": registration, "patches": {"directory": PATCHES}, "timeouts": _timeouts(plan)}


def _timeouts(plan: Plan) -> Document:
    # kubeadm derives the static pods' start-up probes from these, so they must not follow the `timeouts` setting.
    names = ("controlPlaneComponentHealthCheck", "kubeletHealthCheck", "kubernetesAPICall", "etcdAPICall")
    return dict.fromkeys((*names, "tlsBootstrap", "discovery"), f"{240 * plan.slowdown}s")


def _api_endpoint(node: Node) -> Document:
    return {"advertiseAddress": str(node.address), "bindPort": API_PORT}


def _etcd_image(plan: Plan) -> Document:
    return {"imageTag": f"{version}-0"} if (version := plan.spec.versions.etcd) else {}


def _local_etcd(plan: Plan, ours: Mapping[str, str]) -> Document:
    if plan.spec.emulation:
        ours = {"heartbeat-interval": "500", "election-timeout": "5000", **ours}
    return {"local": _etcd_image(plan) | {"extraArgs": _pod_arguments({**ours, **plan.spec.extra_args.etcd})}}


def _external_etcd(plan: Plan) -> Document:
    existing = plan.spec.etcd.existing
    endpoints = existing.endpoints if existing else [f"https://{node.address}:2379" for node in plan.etcd_nodes]
    return {
        "external": {
            "endpoints": list(endpoints),
            "caFile": f"{PKI}/etcd/ca.crt",
            "certFile": f"{PKI}/external-etcd-client.crt",
            "keyFile": f"{PKI}/external-etcd-client.key",
        }
    }


def _pod_arguments(flags: Mapping[str, str]) -> list[Document]:
    # In a pod's command, the kubelet turns $$ into $ and $(NAME) into a variable's value.
    return [
        {"name": name, "value": value.replace("$", "$$") if re.search(r"\$\$|\$\([A-Z]", value) else value}
        for name, value in sorted(flags.items())
    ]

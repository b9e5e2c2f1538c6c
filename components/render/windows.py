"""What a Windows node runs: its downloads, its services' commands, and their documents."""

import tomli_w

from ..spec import Node, Plan
from . import containerd, downloads, kubelet, pod_network
from .documents import Document
from .downloads import Download

STATE = "C:/etc/kubehatch"
PROGRAMS = "C:/Program Files/kubehatch"
LOGS = "C:/var/log/kubehatch"
CNI_CONFIGURATION = "C:/etc/cni/net.d"
NETWORK = "cbr0"
PAUSE_IMAGE = "registry.k8s.io/pause:3.10.2"
"""The first with a build for Server 2025."""
KUBELET_PATCH = frozendict(
    cgroupsPerQOS=False,
    enforceNodeAllocatable=["none"],
    cgroupDriver=None,
    singleProcessOOMKill=None,
    userNamespaces=None,
    defaultPodSysctls=None,
)
"""All kubelets share one configuration. Windows has no cgroups, and the last three fields stop its kubelet."""


def downloads_of(plan: Plan) -> dict[str, Download]:
    names = ["kubeadm", "kubelet", "kube-log-runner", *["kube-proxy"] * (plan.spec.network.cni == "routed")]
    binaries = [downloads.kubernetes_binary(plan, f"{name}.exe", "windows")._replace(name=name) for name in names]
    archives = [downloads.containerd(plan, "windows"), downloads.cni_plugins(plan, "windows")]
    return {download.name: download for download in (*archives, *binaries)}


def folder(plan: Plan, name: str) -> str:
    """Each version has its own, since Windows cannot replace a program that is running."""
    return f"{PROGRAMS}/{name}-{downloads_of(plan)[name].version}"


def program(plan: Plan, name: str) -> str:
    return f"{folder(plan, name)}/{name}.exe"


def containerd_command(plan: Plan) -> list[str]:
    # containerd never rotates this log, so it gets warnings only.
    flags = {"config": f"{STATE}/containerd.toml", "log-file": f"{LOGS}/containerd.log", "log-level": "warn"}
    return [f"{folder(plan, 'containerd')}/bin/containerd.exe", "--run-service", *kubelet.as_arguments(flags)]


def containerd_files(plan: Plan) -> dict[str, str]:
    registries = f"{STATE}/certs.d"
    cni = containerd.cni_plugins(plan, "C:/opt/cni/bin") | {"conf_dir": CNI_CONFIGURATION}
    configuration = containerd.layout(plan, pause=PAUSE_IMAGE, registries=registries, runtime={"cni": cni})
    files = {f"{STATE}/containerd.toml": tomli_w.dumps(configuration)}
    for (registry, file), text in containerd.registry_files(plan).items():
        # A folder's name cannot hold a colon, so containerd looks for HOST_PORT_.
        name = f"{registry.replace(':', '_')}_" if ":" in registry else registry
        files[f"{registries}/{name}/{file}"] = text
    return files


def kubelet_command(plan: Plan, node: Node) -> list[str]:
    paths = {
        "config": "C:/var/lib/kubelet/config.yaml",
        "cert-dir": "C:/var/lib/kubelet/pki",
        "kubeconfig": "C:/etc/kubernetes/kubelet.conf",
        "bootstrap-kubeconfig": "C:/etc/kubernetes/bootstrap-kubelet.conf",
    }
    return _service(plan, "kubelet", paths | kubelet.flags(plan, node))


def kube_proxy_command(plan: Plan, node: Node) -> list[str]:
    """Empty if the user brings the pod network, since kube-proxy must be set up for it."""
    flags = {
        "kubeconfig": f"{STATE}/kube-proxy.conf",
        "hostname-override": node.name,
        "cluster-cidr": str(plan.spec.network.pod_cidr),
        "proxy-mode": "kernelspace",
        "network-name": NETWORK,
    }
    return _service(plan, "kube-proxy", flags) if plan.spec.network.cni == "routed" else []


def _service(plan: Plan, name: str, flags: dict[str, str]) -> list[str]:
    """A service has no standard error, so Kubernetes' own runner writes it to a file. From 1.34 it rotates that."""
    rotation = {"log-file-size": "50Mi", "log-file-age": "168h"} if plan.spec.kubernetes_version >= (1, 34) else {}
    runner = [program(plan, "kube-log-runner"), *kubelet.as_arguments({"log-file": f"{LOGS}/{name}.log"} | rotation)]
    return [*runner, program(plan, name), "--windows-service", *kubelet.as_arguments(flags)]


def network(plan: Plan, node: Node) -> Document:
    """For `lib/network.ps1`. HNS keeps a subnet's first address, and win-bridge sends pods' traffic to the second."""
    routes = pod_network.routes(plan.spec.network.cidr, plan.spec.network.pod_cidr)
    return {
        "Name": NETWORK,
        "Address": str(node.address),
        "Subnet": str(node.pod_subnet),
        "Gateway": str(node.pod_subnet[1]),
        "HostAddress": str(node.pod_subnet[2]),
        "Routes": [{"Subnet": str(subnet), "Via": str(via)} for subnet, via in routes if via != node.address],
    }


def bridge_configuration(plan: Plan, node: Node) -> Document:
    def policy(kind: str, **settings: object) -> Document:
        return {"name": "EndpointPolicy", "value": {"Type": kind, "Settings": settings}}

    ranges = plan.spec.network
    addresses = {"subnet": str(node.pod_subnet), "rangeStart": str(node.pod_subnet[3])}
    bridge = {
        "type": "win-bridge",
        # The version of HNS's interface that containerd needs.
        "apiVersion": 2,
        "capabilities": {"dns": True, "portMappings": True},
        "ipam": {"type": "host-local", "dataDir": "C:/var/lib/cni", "ranges": [[addresses]]},
        "policies": [
            policy("OutBoundNAT", Exceptions=[str(ranges.pod_cidr), str(ranges.service_cidr), str(ranges.cidr)]),
            policy("SDNRoute", DestinationPrefix=str(ranges.service_cidr), NeedEncap=True),
            policy("SDNRoute", DestinationPrefix=f"{node.address}/32", NeedEncap=True),
        ],
    }
    return {"cniVersion": "0.3.1", "name": NETWORK, "plugins": [bridge]}

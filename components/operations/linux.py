"""Linux nodes: the plan's documents, handed to `scripts/linux`."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..render import access, containerd, downloads, kubeadm, kubelet, pod_network, site_servers
from ..render.documents import to_yaml
from ..spec import Node, Plan, Role
from ..transport import Connection, Step
from . import control_plane, kubelet_serving, systems
from .control_plane import STATE
from .pki import Keys
lazy from ..transport import upload
lazy from ..transport.ssh import SshConnection
lazy from . import delivery
lazy from .logins import ssh_target

if TYPE_CHECKING:
    from .live import LiveCluster

_COMMANDS = ["curl:curl", "openssl:openssl", "ip:iproute2", "nft:nftables", "iptables:iptables", "sysctl:procps"]


def connect(plan: Plan, node: Node, keys: Keys) -> Connection:
    return SshConnection(ssh_target(node, keys))


def definition(plan: Plan, node: Node, keys: Keys) -> list[Step]:
    steps = [preparation(plan, node, keys), _kubelet(plan, node, keys)]
    if node.role is not Role.WORKER:
        steps += [control_plane.static_pods(plan, node, keys), control_plane.services(plan, node, keys)]
    return steps


def prepare(cluster: LiveCluster, node: Node, prepared: str) -> None:
    step = preparation(cluster.plan, node, cluster.keys)
    if prepared != step.values["STAMP"]:
        deliver(cluster, node)
        cluster.run(node, step)


def stock_up(cluster: LiveCluster, node: Node) -> None:
    """Brings the plan's programs and images to a node, and changes nothing that runs there."""
    if cluster.plan.spec.downloads.serves("linux"):
        deliver(cluster, node)
        cluster.run(node, preparation(cluster.plan, node, cluster.keys).with_values(AHEAD="yes"))


def deliver(cluster: LiveCluster, node: Node) -> None:
    """Gives the host what its preparation would download."""
    if cluster.plan.spec.downloads.serves("linux"):
        connection = cluster.connection(node)
        assert isinstance(connection, SshConnection)
        connection.open(cluster.plan.deadline("connect"))
        deliver_over(connection, cluster.plan, node, preparation(cluster.plan, node, cluster.keys), cluster.report)


def deliver_over(connection: SshConnection, plan: Plan, node: Node, step: Step, report: Callable[[str], None]) -> None:
    files = {f"{file.name}-{file.version}": file for file in downloads.for_linux(plan, node)}
    courier = delivery.Courier(connection.run, partial(upload.over_ssh, connection), report)
    delivery.deliver(plan, node, step, files, courier)


def join(cluster: LiveCluster, node: Node, token: str, discovery_hash: str) -> None:
    document = kubeadm.join_configuration(cluster.plan, node, token, discovery_hash)
    step = first_start("join", cluster.plan, node, cluster.keys)
    if node.role is Role.CONTROL_PLANE:
        # kubeadm would have the kubelet wait for the node's own API server, and no pod would start before that.
        login = access.kubeconfig_for({"token": token}, "join", cluster.plan.endpoint, cluster.keys.ca.certificate)
        flags = [*step.values["REGISTRATION"], f"--bootstrap-kubeconfig={kubelet.BOOTSTRAP}"]
        step = step.with_files({kubelet.BOOTSTRAP: login}).with_values(REGISTRATION=flags)
    cluster.run(node, step.with_values(JOIN_CONFIGURATION=to_yaml(document)))


def configure_kubelet(cluster: LiveCluster, node: Node) -> None:
    stamp = systems.stamp(cluster.plan, node, cluster.keys)
    cluster.run(node, _kubelet(cluster.plan, node, cluster.keys).with_values(STAMP=stamp))


def first_start(name: str, plan: Plan, node: Node, keys: Keys) -> Step:
    """The step, `init`, `join` or `start-etcd`, that turns a prepared host into a node."""
    step = replace(_kubelet(plan, node, keys), name=name)
    if node.role is not Role.WORKER:
        step = step.with_files(control_plane.static_pods(plan, node, keys).files)
        step = step.with_files(control_plane.authorities(plan, node, keys))
    if node.role is not Role.ETCD:
        step = step.with_files(kubelet_serving.first_certificate(plan, node, keys))
    registration = {} if node.role is Role.ETCD else kubelet.registration_flags(node)
    return step.with_values(STAMP=systems.stamp(plan, node, keys), REGISTRATION=kubelet.as_arguments(registration))


def preparation(plan: Plan, node: Node, keys: Keys) -> Step:
    network, proxy = plan.spec.network, downloads.proxy_variables(plan)
    values = systems.identity(node, keys) | {
        "KEEP_SWAP": "yes" * (plan.spec.kubelet.get("failSwapOn") is False),
        "PAUSE_IMAGE": containerd.pause_image(plan),
        "COMMANDS": commands(plan, node),
        "DOWNLOADS": [field for download in downloads.for_linux(plan, node) for field in download],
        "IMAGES": images(plan, node),
        "PROXY": proxy,
    }
    values |= downloads.node_values(plan)
    if extras := downloads.extra_images(plan, node):
        values["EXTRA_IMAGES"] = extras
    files = {
        "/etc/containerd/config.toml": containerd.configuration(plan),
        f"{STATE}/images.yaml": to_yaml(kubeadm.image_configuration(plan, node)),
        f"{STATE}/proxy.env": "".join(f"{line}\n" for line in proxy),
        f"{STATE}/routes": "",
        f"{STATE}/values/NODE": node.name,
        f"{STATE}/values/ADDRESS": str(node.address),
        f"{STATE}/values/POD_CIDR": str(network.pod_cidr),
    }
    for (registry, name), text in containerd.registry_files(plan).items():
        files[f"{containerd.REGISTRIES}/{registry}/{name}"] = text
    if network.cni == "routed" and node.role is not Role.ETCD:
        files[f"{STATE}/routes"] = pod_network.route_table(network.cidr, network.pod_cidr)
        files["/etc/cni/net.d/10-routed.conflist"] = json.dumps(pod_network.bridge_configuration(node, plan.mtu))
    step = Step("prepare", values | site_servers.values(plan), files, plan.deadline("prepare"))
    return step.with_values(STAMP=keys.fingerprint(step.digest()))


def commands(plan: Plan, node: Node) -> list[str]:
    holds_virtual_ip = node.role is Role.CONTROL_PLANE and plan.virtual_ip
    return _COMMANDS + ["keepalived:keepalived"] * bool(holds_virtual_ip)


def images(plan: Plan, node: Node) -> list[str]:
    """Which of kubeadm's images the node runs."""
    names = [] if node.role is Role.ETCD else ["kube-proxy", "coredns"]
    if node.role is Role.CONTROL_PLANE:
        names += ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]
    return names + ["etcd"] * (node in plan.etcd_members)


def _kubelet(plan: Plan, node: Node, keys: Keys) -> Step:
    flags = kubelet.as_arguments(kubelet.flags(plan, node))
    files = kubeadm.patch_files(plan, node) | {f"{STATE}/kubelet.flags": "".join(f"{flag}\0" for flag in flags)}
    values = systems.identity(node, keys) | {"KUBERNETES_VERSION": str(plan.spec.kubernetes_version)}
    if node.role is Role.ETCD:
        files["/var/lib/kubelet/config.yaml"] = to_yaml(kubelet.standalone_configuration(plan))
    else:
        # A member's kubelet takes its configuration from the cluster; this makes a change to it roll the node.
        values["CONFIGURATION"] = json.dumps(kubelet.configuration(plan), sort_keys=True)
    return Step("configure-kubelet", values, files, plan.deadline("join"))

"""Windows nodes: the plan's documents, handed to `scripts/windows`."""

import json
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..render import downloads, kubeadm, kubelet, site_servers, windows
from ..render.documents import to_yaml
from ..render.windows import STATE
from ..spec import Node, Plan
from ..transport import Connection, NotYet, Step, StepFailed
from . import systems
from .pki import Keys
lazy from ..transport import upload
lazy from ..transport.winrm import WinRmConnection
lazy from . import delivery, windows_objects
lazy from .windows_logins import winrm_target

if TYPE_CHECKING:
    from .live import LiveCluster

_REBOOTS = 3


def connect(plan: Plan, node: Node, keys: Keys) -> Connection:
    return WinRmConnection(winrm_target(plan, node, keys))


def definition(plan: Plan, node: Node, keys: Keys) -> list[Step]:
    kube_proxy = Step("start-kube-proxy", {"COMMAND": windows.kube_proxy_command(plan, node)})
    return [preparation(plan, node, keys), _kubelet(plan, node, keys), kube_proxy]


def prepare(cluster: LiveCluster, node: Node, prepared: str) -> None:
    step = preparation(cluster.plan, node, cluster.keys)
    if prepared == step.values["STAMP"]:
        return
    cluster.report(f"{node.name}: preparing Windows")
    if cluster.plan.spec.downloads.serves("windows"):
        connection = cluster.connection(node)
        assert isinstance(connection, WinRmConnection)
        files = {f"{name}-{file.version}": file for name, file in windows.downloads_of(cluster.plan).items()}
        send = partial(upload.over_winrm, connection, f"{STATE}/inbox")
        delivery.deliver(
            cluster.plan, node, step, files, delivery.Courier(partial(cluster.run, node), send, cluster.report)
        )
    for _ in range(_REBOOTS):
        if not (boot := cluster.run(node, step).partition("reboot=")[2].strip()):
            return
        _reboot(cluster, node, boot)
    raise StepFailed(node.name, "prepare", f"its features are still not enabled after {_REBOOTS} restarts")


def join(cluster: LiveCluster, node: Node, token: str, discovery_hash: str) -> None:
    plan, keys = cluster.plan, cluster.keys
    windows_objects.declare_runtime_class(cluster, node)
    step = replace(_kubelet(plan, node, keys), name="join").with_values(
        STAMP=systems.stamp(plan, node, keys),
        REGISTRATION=kubelet.as_arguments(kubelet.registration_flags(node)),
        JOIN_CONFIGURATION=to_yaml(kubeadm.join_configuration(plan, node, token, discovery_hash)),
    )
    if plan.spec.network.cni == "routed":
        cluster.run(node, pod_network(plan, node, keys))
    cluster.run(node, step)
    start_kube_proxy(cluster, node)


def configure_kubelet(cluster: LiveCluster, node: Node) -> None:
    # The kubelet comes last, since its step records that the node is done.
    start_kube_proxy(cluster, node)
    stamp = systems.stamp(cluster.plan, node, cluster.keys)
    cluster.run(node, _kubelet(cluster.plan, node, cluster.keys).with_values(STAMP=stamp))


def start_kube_proxy(cluster: LiveCluster, node: Node) -> None:
    if command := windows.kube_proxy_command(cluster.plan, node):
        files = {f"{STATE}/kube-proxy.conf": windows_objects.issue_kube_proxy_kubeconfig(cluster, node)}
        cluster.run(node, cluster.step(node, "start-kube-proxy", COMMAND=command).with_files(files))


def preparation(plan: Plan, node: Node, keys: Keys) -> Step:
    values = systems.identity(node, keys) | {
        "PAUSE_IMAGE": windows.PAUSE_IMAGE,
        "DOWNLOADS": [
            field
            for name, download in windows.downloads_of(plan).items()
            for field in (windows.folder(plan, name), download.url, download.checksum_url)
        ],
        "CNI_PLUGINS": windows.folder(plan, "cni-plugins"),
        "CONTAINERD": windows.containerd_command(plan),
        "CTR": f"{windows.folder(plan, 'containerd')}/bin/ctr.exe",
        "PROXY": downloads.proxy_variables(plan),
    }
    values |= downloads.node_values(plan)
    step = Step("prepare", values | site_servers.values(plan), windows.containerd_files(plan), plan.deadline("prepare"))
    return step.with_values(STAMP=keys.fingerprint(step.digest()))


def pod_network(plan: Plan, node: Node, keys: Keys) -> Step:
    files = {
        f"{STATE}/network.json": json.dumps(windows.network(plan, node)),
        f"{windows.CNI_CONFIGURATION}/10-routed.conflist": json.dumps(windows.bridge_configuration(plan, node)),
    }
    return Step("start-network", systems.identity(node, keys), files, plan.deadline("join"))


def _kubelet(plan: Plan, node: Node, keys: Keys) -> Step:
    values = systems.identity(node, keys) | {
        "KUBELET": windows.kubelet_command(plan, node),
        "KUBELET_FOLDER": windows.folder(plan, "kubelet"),
        # The kubelet takes its configuration from the cluster; this makes a change to it roll the node.
        "CONFIGURATION": json.dumps(kubelet.configuration(plan), sort_keys=True),
    }
    files = {
        f"{STATE}/kubeadm": windows.program(plan, "kubeadm"),
        f"C:{kubeadm.PATCHES}/kubeletconfiguration0+merge.yaml": to_yaml(dict(windows.KUBELET_PATCH)),
    }
    return Step("configure-kubelet", values, files, plan.deadline("join"))


def _reboot(cluster: LiveCluster, node: Node, boot: str) -> None:
    def is_back() -> None:
        try:
            said = cluster.run(node, cluster.step(node, "reboot", BOOT=boot))
        except StepFailed as failure:
            # As Windows stops and starts, it answers with all kinds of errors.
            raise NotYet(failure.cause) from None
        if said.strip() != "up":
            raise NotYet("Windows has not finished restarting")

    cluster.report(f"{node.name}: restarting Windows for its container features")
    cluster.until(node.name, "reboot", is_back, cluster.plan.deadline("prepare"))

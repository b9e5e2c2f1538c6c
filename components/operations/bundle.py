"""The files of a support bundle. What cannot be had is named in its place, since a bundle is for bad days."""

import base64
import io
import json
import tarfile
from collections.abc import Callable
from functools import partial

from ..render import kubeadm
from ..render.documents import to_yaml
from ..spec import Node, libvirt_names
from ..spec.keys import flatten
from ..transport import NotYet, StepFailed
from .api import ApiRefusal
from .hypervisors import virsh_on
from .live import BRIEFLY, LiveCluster, side_by_side
from .status import status

type Files = dict[str, str]

_CONSOLE_BYTES = 500_000


def collect(cluster: LiveCluster) -> Files:
    """The texts are not redacted yet."""
    settings = {key: "[secret]" if leaf.secret else leaf.value for key, leaf in flatten(cluster.plan.spec).items()}
    files = {"settings.yaml": to_yaml(settings), "status.json": json.dumps(status(cluster).describe(), indent=2)}
    for kind, path in {
        "nodes": "/api/v1/nodes",
        "pods": "/api/v1/namespaces/kube-system/pods",
        "events": "/api/v1/namespaces/kube-system/events",
    }.items():
        files |= _attempt(f"cluster/{kind}.yaml", partial(_objects, cluster, path))
    for node, own in zip(
        cluster.plan.nodes, side_by_side(lambda n: _of_node(cluster, n), cluster.plan.nodes), strict=True
    ):
        files |= {f"nodes/{node.name}/{name}": text for name, text in own.items()}
    return files


def _objects(cluster: LiveCluster, path: str) -> str:
    """A pod's spec and annotations are left out: its environment may hold anything."""
    return to_yaml(
        [
            {"name": item.pop("metadata")["name"], **item, "spec": None if "pods" in path else item.get("spec")}
            for item in cluster.api.items(path)
        ]
    )


def _of_node(cluster: LiveCluster, node: Node) -> Files:
    files = {"kubeadm.yaml": to_yaml(*kubeadm.documents_of(cluster.plan, node))}
    if vm := node.vm:
        virsh = virsh_on(vm.station)
        console = libvirt_names.console_log(cluster.keys.cluster_id, node.name)
        domain = libvirt_names.domain(cluster.keys.cluster_id, node.name)
        files |= _attempt("domain.xml", lambda: virsh("dumpxml", domain))
        files |= _attempt("console.log", lambda: virsh.host("tail", "-c", str(_CONSOLE_BYTES), console))
    try:
        cluster.inspect(node, BRIEFLY)
        said = cluster.run(node, cluster.step(node, "bundle" if node.os == "linux" else "logs"), BRIEFLY)
    except StepFailed as failure:
        return files | {"logs.missing": f"{failure}\n"}
    return files | (_unpack(said) if node.os == "linux" else {"logs.txt": said})


def _unpack(encoded: str) -> Files:
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(encoded))) as archive:
        return {
            member.name.removeprefix("./"): content.read().decode(errors="replace")
            for member in archive
            if member.isfile() and ".." not in member.name.split("/") and (content := archive.extractfile(member))
        }


def _attempt(name: str, read: Callable[[], str]) -> Files:
    try:
        return {name: read()}
    except (NotYet, ApiRefusal, StepFailed, OSError) as failure:
        return {f"{name}.missing": f"{failure}\n"}

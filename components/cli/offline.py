"""Commands that need only a stack file."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..render import kubeadm
from ..render.documents import to_yaml
from ..spec import Plan, Problem, SettingsError, parse, read_stack_file, resolve
from ..spec.parse import require_node
from ..spec.stackfile import MAX_BYTES
from .options import AsJson

StackFile = Annotated[Path, typer.Argument(metavar="FILE", help="A stack file, such as Pulumi.dev.yaml.")]


def load_plan(file: Path) -> Plan:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError([Problem(str(file), str(error.strerror))]) from None
    return resolve(parse(read_stack_file(content)))


def validate(file: StackFile, as_json: AsJson = False) -> None:
    """Check a stack file, and list the nodes that it declares."""
    plan = load_plan(file)
    version, endpoint = str(plan.spec.kubernetes_version), f"https://{plan.endpoint}"
    if as_json:
        nodes = [node.describe() for node in plan.nodes]
        print(json.dumps({"kubernetesVersion": version, "endpoint": endpoint, "nodes": nodes}, indent=2))
        return
    print(f"Kubernetes {version} at {endpoint}")
    width = max(len(node.name) for node in plan.nodes)
    for node in plan.nodes:
        kind = "VM" if node.vm else "existing host"
        print(f"{node.name:{width}}  {node.role:13}  {node.os:7}  {node.address!s:15}  {kind}")


def render(file: StackFile, node: Annotated[str, typer.Option(help="The node's name.")]) -> None:
    """Print a node's kubeadm documents, with placeholders for secrets."""
    plan = load_plan(file)
    print(to_yaml(*kubeadm.documents_of(plan, require_node(plan, node, "--node"))), end="")

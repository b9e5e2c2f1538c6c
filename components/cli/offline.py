"""Commands that need only a stack file."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..render import kubeadm
from ..render.documents import to_yaml
from ..spec import Problem, SettingsError, read_stack_file
from ..spec.encrypted import Reading, read_around
from ..spec.keys import join_key
from ..spec.parse import require_node
from ..spec.schema import stack_file_schema
from ..spec.schema_reference import reference
from ..spec.stackfile import MAX_BYTES
from .options import AsJson

StackFile = Annotated[Path, typer.Argument(metavar="FILE", help="A stack file, such as Pulumi.dev.yaml.")]


def load(file: Path) -> Reading:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError([Problem(str(file), str(error.strerror))]) from None
    return read_around(read_stack_file(content))


def validate(file: StackFile, as_json: AsJson = False) -> None:
    """Check a stack file, and list the nodes that it declares."""
    reading = load(file)
    plan, hides_version = reading.plan, ("kubernetesVersion",) in reading.unknown
    version = str(plan.spec.kubernetes_version) if plan and not hides_version else None
    endpoint, nodes = (f"https://{plan.endpoint}", plan.nodes) if plan else (None, ())
    if as_json:
        found = {"kubernetesVersion": version, "endpoint": endpoint, "nodes": [node.describe() for node in nodes]}
        print(json.dumps(found | {"encrypted": reading.encrypted}, indent=2))
        return
    print(f"Kubernetes {version or '(encrypted)'} at {endpoint}" if plan else "The nodes depend on encrypted settings.")
    width = max((len(node.name) for node in nodes), default=0)
    for node in nodes:
        kind = "VM" if node.vm else "existing host"
        print(f"{node.name:{width}}  {node.role:13}  {node.os:7}  {node.address!s:15}  {kind}")
    if reading.encrypted:
        print(f"Encrypted, so not checked: {', '.join(reading.encrypted)}")


def render(file: StackFile, node: Annotated[str, typer.Option(help="The node's name.")]) -> None:
    """Print a node's kubeadm documents, with placeholders for secrets."""
    reading = load(file)
    unknown = sorted(map(join_key, reading.unknown))
    if not (plan := reading.plan):
        raise SettingsError(Problem(key, "is encrypted, and the node's documents depend on it") for key in unknown)
    documents = to_yaml(*kubeadm.documents_of(plan, require_node(plan, node, "--node")))
    print(f"# Encrypted, so shown as if not set: {', '.join(unknown)}\n" * bool(unknown) + documents, end="")


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the settings reference instead.")] = False,
) -> None:
    """Print the JSON Schema of a stack file, for completion in an editor."""
    print(reference().rstrip() if markdown else json.dumps(stack_file_schema(), indent=2))

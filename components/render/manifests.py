"""Kubernetes objects from a manifest's text, read as kubectl reads it."""

import json
import re
from collections.abc import Iterator

import yaml

from .documents import Document

_FOUNDATIONS = frozenset({"Namespace", "CustomResourceDefinition"})
_PREREQUISITES = frozenset(
    {"ServiceAccount", "ConfigMap", "Secret", "LimitRange", "ResourceQuota"}
    | {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
    | {"PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "NetworkPolicy"}
)
_GATES = frozenset({"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService"})


class _Loader(yaml.CSafeLoader):
    """PyYAML alone reads a date, `12:30` and `=` as something other than text, and `1e3` as text."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("bool", "null", "merge"))]
    for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _pattern in {
    "int": r"[-+]?(0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+|0o[0-7]+)$",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), list("-+.0123456789"))


def objects_in(text: bytes | str) -> list[Document]:
    """Raises ValueError, which says where the mistake is and quotes nothing, since it may be a Secret."""
    try:
        documents = json.loads(json.dumps(list(yaml.load_all(text, _Loader))))
    except yaml.MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}") from None
    except yaml.YAMLError, TypeError, ValueError:
        raise ValueError("is not plain YAML or JSON text") from None
    return [found for number, document in enumerate(documents, 1) for found in _objects(document, number)]


def _objects(document: object, number: int) -> Iterator[Document]:
    match document:
        case None:
            pass
        case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
            yield from (found for item in items for found in _objects(item, number))
        case {"apiVersion": str(), "kind": str(), "metadata": {"name": str()}} if isinstance(document, dict):
            yield {key: value for key, value in document.items() if key != "status"}
        case _:
            raise ValueError(f"document {number} needs an apiVersion, a kind and a metadata.name")


def identity(found: Document) -> str:
    """Such as `Deployment.apps/web/hello`. The default namespace is left out, whether or not it is written."""
    group, namespace = found["apiVersion"].rpartition("/")[0], found["metadata"].get("namespace")
    parts = (f"{found['kind']}.{group}".rstrip("."), namespace != "default" and namespace, found["metadata"]["name"])
    return "/".join(map(str, filter(None, parts)))


def wave(found: Document) -> int:
    """Objects are made in waves, each after the one before. A webhook comes last, since its pods must answer it."""
    kind = found["kind"]
    return 0 if kind in _FOUNDATIONS else 1 if kind in _PREREQUISITES else 3 if kind in _GATES else 2


def is_groundwork(found: Document) -> bool:
    """Whether pods may need it, and it needs no pod."""
    return wave(found) < 2

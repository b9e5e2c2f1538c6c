"""Settings as flat keys, in the path syntax of `pulumi config set --path`, and back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import SecretStr

from .settings import ClusterSpec
from .values import Section

_DOCUMENTS = frozenset({"kubelet", "kubeProxy", "containerd", "patches.*", "audit.policy", "addons.charts.*.values"})


class Leaf(NamedTuple):
    key: str
    pattern: str
    """The key with `*` for each name that the user chose."""
    value: str | list[str]
    secret: bool
    explicit: bool


def join_key(path: Iterable[str | int]) -> str:
    parts = (
        f".{part}" if isinstance(part, str) and re.fullmatch(r"[-\w*]+", part) else f"[{json.dumps(part)}]"
        for part in path
    )
    return "".join(parts).removeprefix(".")


def split_key(key: str) -> list[str]:
    return [json.loads(quoted) if quoted else bare for quoted, bare in re.findall(r'\[("[^"]*")\]|([-\w]+)', key)]


def flatten(spec: ClusterSpec) -> dict[str, Leaf]:
    """Every setting that has a value, defaults included. Values are text, since Pulumi turns numbers into floats."""
    return {leaf.key: leaf for leaf in _leaves(spec, spec.model_dump(by_alias=True), (), (), explicit=True)}


def unflatten(values: Mapping[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {"workers": {}}
    for key, value in values.items():
        *parents, last = split_key(key)
        section = settings
        for parent in parents:
            section = section.setdefault(parent, {})
        section[last] = value
    return settings


def _leaves(value: Any, dumped: Any, path: tuple[str, ...], shape: tuple[str, ...], explicit: bool) -> Iterator[Leaf]:
    pattern = join_key(shape)
    if isinstance(value, Section):
        # Once stored, an idle default would look like the user's own value to a release with another default.
        idle = value.idle()
        for name, field in type(value).model_fields.items():
            if name in idle:
                continue
            alias, given = field.alias or name, explicit and name in value.model_fields_set
            yield from _leaves(getattr(value, name), dumped[alias], (*path, alias), (*shape, alias), given)
    elif isinstance(value, dict) and pattern not in _DOCUMENTS:
        for name, item in value.items():
            yield from _leaves(item, dumped[name], (*path, name), (*shape, "*"), explicit)
    elif isinstance(value, SecretStr):
        yield Leaf(join_key(path), pattern, value.get_secret_value(), True, explicit)
    elif isinstance(dumped, tuple):
        yield Leaf(join_key(path), pattern, [str(item) for item in dumped], False, explicit)
    elif value is not None:
        text = dumped if isinstance(dumped, str) else json.dumps(dumped, sort_keys=True)
        yield Leaf(join_key(path), pattern, text, False, explicit)


def sections(model: type[Section] = ClusterSpec, prefix: str = "") -> Iterator[tuple[str, type[Section]]]:
    """Each group of settings, under the prefix that its keys have."""
    yield prefix, model
    for field in model.model_fields.values():
        if section := _section_in(field.annotation):
            star = "*." if get_origin(field.annotation) is dict else ""
            yield from sections(section, f"{prefix}{field.alias}.{star}")


def patterns() -> Iterator[str]:
    """The pattern of every setting that there is."""
    for prefix, model in sections():
        for field in model.model_fields.values():
            if not _section_in(field.annotation):
                pattern = f"{prefix}{field.alias}"
                has_names = field.default_factory is dict and pattern not in _DOCUMENTS
                yield f"{pattern}.*" if has_names else pattern


def _section_in(annotation: Any) -> type[Section] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)

"""docs/settings.md, from the settings' own docstrings and the change table."""

import inspect
import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .change_table import row_for
from .keys import patterns, sections
from .pools import MAX_NODES
from .stackfile import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from .values import Section

_INTRODUCTION = f"""\
# Settings

<!-- Generated: kubehatch schema --markdown > docs/settings.md -->

Settings are ordinary Pulumi config in the `kubehatch` namespace, so `pulumi config set --path controlPlane.count 3`
works. Every key has a default, and a blank value means the default. `*` stands for a name of your choice.

| Kind | Write |
|---|---|
| Size | `4GiB`, `4Gi`, `4G` or `4096MiB`, all the same. A bare number is refused |
| Duration | `90s`, `5m`, `1h30m`, `365d` |
| Version | `1.34.3` or `v1.34.3`, with all three parts |
| Number, boolean | Bare or in quotes |
| Path | Absolute, from `~`, or relative to the folder of `Pulumi.yaml` |
| Secret | `pulumi config set --secret --path KEY`, for any key |

A stack file may have anchors and merge keys, any line ends and a byte-order mark. Refused, each with its key: an
unknown or repeated key, a YAML tag, and a bare value that YAML would rewrite, such as `010`, `1_000` or `2027-01-05`.
The limits are {MAX_NODES:,} nodes, {MAX_BYTES:,} bytes, {MAX_DEPTH} levels,
and {MAX_VALUES:,} values with aliases expanded.

The last column says what an edit does to a running cluster:

| Change | Meaning |
|---|---|
| in place | No node restarts |
| rolling | Nodes change one after another |
| rebuilds a node | `up` refuses, since the node would lose its disk. `kubehatch replace NODE` does it |
| refused | `pulumi preview` refuses |
"""


def reference() -> str:
    places: dict[type[Section], list[str]] = {}
    for prefix, model in sections():
        places.setdefault(model, []).append(prefix)
    return "\n".join([_INTRODUCTION, *(line for entry in places.items() for line in _section(*entry))])


def _section(model: type[Section], prefixes: list[str]) -> Iterator[str]:
    first, *others = sorted((prefix.removesuffix(".") for prefix in prefixes), key=_most_used)
    yield f"## `{first}`\n" if first else "## Top level\n"
    yield inspect.cleandoc(model.__doc__ or "") + "\n"
    if others:
        yield f"Also at {', '.join(f'`{other}`' for other in others)}.\n"
    known = set(patterns())
    yield "| Key | Default | Meaning | Change |\n|---|---|---|---|"
    for field in model.model_fields.values():
        for key in (field.alias, f"{field.alias}.*"):
            if f"{prefixes[0]}{key}" in known:
                rows = (row_for(f"{prefix}{key}") for prefix in prefixes)
                change = "; ".join(dict.fromkeys(f"**{row.effect}**: {row.reason}" for row in rows))
                cells = (f"`{key}`", _default(field), _meaning(field), change)
                yield f"| {' | '.join(' '.join(cell.split()).replace('|', '\\|') for cell in cells)} |"
    yield ""


def _most_used(prefix: str) -> tuple[bool, bool]:
    return "." in prefix, not prefix.startswith("workers")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if default in (None, (), {}) or isinstance(default, BaseModel):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default, default=str)}`"


def _meaning(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return f"{field.description or ''}{listed}"

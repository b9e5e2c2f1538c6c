"""Documents are data until the last moment."""

from collections.abc import Mapping
from typing import Any

import yaml

type Document = dict[str, Any]


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> Document:
    """Mappings merge key by key, null removes a key, and anything else replaces."""
    merged = dict(base)
    for key, value in overrides.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = merge(merged[key] if isinstance(merged.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _quoted_if_ambiguous(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Go's YAML reads more plain words as numbers and booleans than PyYAML does: 1e3, 0o7, y and n.
    ambiguous = text.lower() in ("y", "n") or text.startswith(tuple("0123456789+-."))
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if ambiguous else None)


_Dumper.add_representer(str, _quoted_if_ambiguous)


def to_yaml(*documents: Any) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, width=2**20)

"""The settings in a Pulumi stack file, read as Pulumi would hand them to the program."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from .errors import Problem, SettingsError
from .keys import join_key
from .settings import ClusterSpec

NAMESPACE = "kubehatch:"
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 100_000, 32
SECURE = "(secure"
"""Starts the text of every `Secure`."""

_NULLS = ("", "~", "null", "Null", "NULL")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# What Pulumi would hand over as other text, or fail on: other bases, 1_000, huge numbers, dates and infinity.
_REWRITTEN = re.compile(
    r"[-+]?(0[0-9_]+|0[xXoObB][0-9a-fA-F_]+|[0-9][0-9.]*_[0-9_.]*|[0-9]{19,}|\.(inf|Inf|INF|nan|NaN|NAN))"
    r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9]{1,2}:[-+0-9:.Z]+)?"
)
_NO_BREAK = "a no-break space follows a colon; type a plain space there"
_PASTED = frozendict(
    {rb"^ *\t": "indent with spaces, not tabs", rb"^```": "remove the ``` lines", ":\xa0".encode(): _NO_BREAK}
)

type Path = tuple[str | int, ...]


class Secure(str):
    """Stands in for a `secure:` value, which needs the stack's passphrase. It differs when the ciphertext does."""

    __slots__ = ()


def read_stack_file(content: bytes) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in read_document(content)["config"].items():
        if name := setting_name(key):
            if name in settings:
                raise _refused((name,), "is set twice")
            settings[name] = decode(value) if isinstance(value, str) else _mark_secure(value)
    return settings


def _mark_secure(value: Any) -> Any:
    if isinstance(value, dict):
        if value.keys() == {"secure"} and isinstance(value["secure"], str):
            return Secure(f"{SECURE} {hashlib.sha256(value['secure'].encode()).hexdigest()[:8]})")
        return {key: _mark_secure(item) for key, item in value.items()}
    return [_mark_secure(item) for item in value] if isinstance(value, list) else value


def read_document(content: bytes) -> dict[str, Any]:
    """The whole file. Its `config` is always there, and is a mapping."""
    if len(content) > MAX_BYTES:
        raise _refused((), f"is larger than the limit of {MAX_BYTES} bytes")
    try:
        _require_plain_and_shallow(content)
        roots = list(yaml.compose_all(content, yaml.CSafeLoader))
    except yaml.YAMLError as error:
        raise _refused((), f"is not valid YAML: {_explain(error, content)}") from None
    if any(later.value for later in roots[1:]):
        raise _refused((), "has more after a `---` line, and Pulumi would pass over that part")
    reader = _Reader()
    document = reader.read(roots[0], ()) if roots else None
    if reader.problems:
        raise SettingsError(reader.problems)
    if not isinstance(document := document or {}, dict) or not isinstance(config := document.get("config") or {}, dict):
        raise _refused((), "must be a mapping with the settings under `config:`")
    if problems := list(_passed_over(document, config)):
        raise SettingsError(problems)
    return document | {"config": config}


def _explain(error: yaml.YAMLError, content: bytes) -> str:
    if not (isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark)):
        return f"{str(error).partition('\n')[0]}; save it as UTF-8"
    before = b"\n".join(content.splitlines()[: mark.line + 1])
    hint = next((f"; {hint}" for sign, hint in _PASTED.items() if re.search(sign, before, re.MULTILINE)), "")
    return f"line {mark.line + 1}, column {mark.column + 1}: {error.problem}{hint}"


def _passed_over(document: dict[str, Any], config: dict[str, Any]) -> Iterator[Problem]:
    """What is surely meant for kubehatch, but would never reach it."""
    names = {"name", "kubehatch", *(field.alias for field in ClusterSpec.model_fields.values())}
    for key in document.keys() - {"config"}:
        if key.startswith(NAMESPACE) or key in names or _resembles(key, "config"):
            yield _problem((), f"has {key} at the top; a stack file keeps its settings under `config:`")
    for key in config:
        namespace, colon, name = key.partition(":")
        if colon and not key.startswith(NAMESPACE) and _resembles(namespace, NAMESPACE[:-1]):
            yield Problem(key, f"is not a setting; did you mean {NAMESPACE}{name}?")


def _resembles(typed: str, word: str) -> bool:
    return bool(difflib.get_close_matches(typed.lower(), [word], cutoff=0.8))


def setting_name(key: str) -> str | None:
    """None for a key of another namespace. Pulumi gives a key with no namespace to the project."""
    return None if ":" in (name := key.removeprefix(f"{NAMESPACE}config:").removeprefix(NAMESPACE)) else name


def decode(value: str) -> Any:
    """A top-level value of Pulumi config, where a mapping or a list travels as JSON text."""
    try:
        return json.loads(value) if value.startswith(("{", "[")) else value
    except ValueError, RecursionError:
        return value


def _require_plain_and_shallow(content: bytes) -> None:
    # libyaml composes by recursion, so nesting is measured on its flat stream of events first.
    depth = 0
    for count, event in enumerate(yaml.parse(content, yaml.CSafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _require_within_limits(count // 3, depth)
        if getattr(event, "tag", None) and event.start_mark:
            raise _refused((), f"has a YAML tag on line {event.start_mark.line + 1}; for text, use quotes instead")


def _require_within_limits(values: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _refused((), f"nests deeper than the limit of {MAX_DEPTH} levels")
    if values > MAX_VALUES:
        raise _refused((), f"holds more than the limit of {MAX_VALUES} values, with its aliases expanded")


class _Reader:
    """PyYAML's own constructor speaks YAML 1.1 (`no` is false, `1:30` is 90) and lets a repeated key win."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.values = 0

    def read(self, node: yaml.Node, path: Path, depth: int = 0) -> Any:
        self.values += 1
        _require_within_limits(self.values, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*path, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        return self._scalar(node, path)

    def _mapping(self, node: yaml.MappingNode, path: Path, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            line = f"line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                self.problems.append(_problem(path, f"has a key that is not text, on {line}"))
            elif key.tag.endswith(":merge"):
                sources = self.read(item, path, depth)
                for source in sources if isinstance(sources, list) else [sources]:
                    if not isinstance(source, dict):
                        raise _refused(path, f"merges something that is not a mapping, on {line}")
                    merged = source | merged
            elif not _survives_as_key(key):
                self.problems.append(
                    _problem((*path, key.value), "YAML does not read this key as typed; put it in quotes")
                )
            elif key.value in own:
                self.problems.append(_problem((*path, key.value), f"is set twice; the second is on {line}"))
            else:
                own[key.value] = self.read(item, (*path, key.value), depth)
        return merged | own

    def _scalar(self, node: yaml.Node, path: Path) -> Any:
        text = node.value
        if getattr(node, "style", None):
            return text
        if ":\xa0" in text:
            self.problems.append(_problem(path, _NO_BREAK))
        if text in _NULLS:
            return None
        if text in ("true", "True", "TRUE", "false", "False", "FALSE"):
            return text.lower() == "true"
        if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,18})", text) and abs(int(text)) < 2**63:
            return int(text)
        if _REWRITTEN.fullmatch(text):
            self.problems.append(_problem(path, f"YAML does not read {text} as typed; put it in quotes"))
        elif _FLOAT.fullmatch(text):
            return float(text)
        return text


def _survives_as_key(key: yaml.ScalarNode) -> bool:
    """Pulumi reads a bare key as it reads a value, and then prints that."""
    if key.style or re.fullmatch(r"0|[1-9][0-9]{0,17}", text := key.value):
        return True
    return not (
        text in (*_NULLS, "True", "TRUE", "False", "FALSE") or _REWRITTEN.fullmatch(text) or _FLOAT.fullmatch(text)
    )


def _problem(path: Path, cause: str) -> Problem:
    if len(path) > 1 and path[0] == "config":
        path = (str(path[1]).removeprefix(NAMESPACE), *path[2:])
    return Problem(join_key(path) or "stack file", cause)


def _refused(path: Path, cause: str) -> SettingsError:
    return SettingsError([_problem(path, cause)])

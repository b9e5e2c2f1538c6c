"""Plain data to a ClusterSpec, with pydantic's complaints put in the user's words."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .errors import Problem, SettingsError
from .keys import join_key, sections
from .plan import Node, Plan
from .settings import ClusterSpec

_PLAIN_WORDS = frozendict(
    missing="is needed",
    tuple_type="must be a list, such as [a, b]",
    dict_type="must be a mapping",
    model_type="must be a mapping",
    string_type="must be text",
    int_parsing="must be a whole number",
    int_type="must be a whole number",
    int_from_float="must be a whole number",
    bool_parsing="must be true or false",
    bool_type="must be true or false",
)


def parse(settings: Mapping[str, Any]) -> ClusterSpec:
    """Raises SettingsError with every bad key."""
    try:
        return ClusterSpec.model_validate(dict(settings), by_name=False, by_alias=True)
    except ValidationError as invalid:
        problems = {problem.key: problem for error in reversed(invalid.errors()) for problem in _explain(error)}
        raise SettingsError(reversed(problems.values())) from None


def require_node(plan: Plan, name: str, argument: str) -> Node:
    if name not in plan.by_name:
        nearest = difflib.get_close_matches(name, plan.by_name, n=1, cutoff=0)[0]
        raise SettingsError([Problem(argument, f"{name} is not in the plan; did you mean {nearest}?")])
    return plan.by_name[name]


def _explain(error: ErrorDetails) -> Iterator[Problem]:
    # pydantic adds parts of its own for a mapping's key and for each branch of a union.
    path = [part for part in error["loc"] if not re.match(r"\[key\]$|(function-\w+|dict|list)\[", str(part))]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, SettingsError):
        yield from cause.problems
    elif error["type"] == "extra_forbidden":
        yield Problem(join_key(path), f"is not a setting; {_suggest([str(part) for part in path])}")
    elif error["type"] == "string_type" and error["input"] is None:
        yield Problem(join_key(path), 'has no value; for an empty one, write ""')
    else:
        words = str(cause or _PLAIN_WORDS.get(error["type"], error["msg"].replace("Input should", "must")))
        yield Problem(join_key(path), words)


def _suggest(path: list[str]) -> str:
    *parents, typed = path
    for prefix, model in sections():
        shape = prefix.split(".")[:-1]
        if len(shape) == len(parents) and all(part in ("*", given) for part, given in zip(shape, parents, strict=True)):
            known = {str(field.alias).lower(): str(field.alias) for field in model.model_fields.values()}
            if nearest := difflib.get_close_matches(typed.lower(), known, n=1):
                return f"did you mean {join_key([*parents, known[nearest[0]]])}?"
            return f"the keys here are {', '.join(known.values())}"
    return "see docs/settings.md"

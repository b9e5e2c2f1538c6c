"""JSON Schema of a stack file, for editors. It takes what `validate` takes, but checks no rule between keys."""

from typing import Any

from .settings import ClusterSpec
from .stackfile import NAMESPACE

type Schema = dict[str, Any]

_SECURE: Schema = {
    "type": "object",
    "description": "A value that `pulumi config set --secret` has encrypted.",
    "properties": {"secure": {"type": "string"}},
    "required": ["secure"],
    "additionalProperties": False,
}
_PATTERNS = frozendict(
    Size=r"^\s*[0-9]+(\.[0-9]+)? ?[mMgGtT][iI]?[bB]?\s*$",
    Seconds=r"^\s*([0-9]+[smhd])+\s*$",
    Release=r"^\s*[vV]?[0-9]+\.[0-9]+\.[0-9]+\s*$",
)
# `pulumi config set` writes numbers and booleans as text, and with --path it writes text as numbers and booleans.
_ALSO = frozendict(integer=["string"], boolean=["string"], string=["integer", "boolean"])


def stack_file_schema() -> Schema:
    model = ClusterSpec.model_json_schema(by_alias=True)
    definitions = model.pop("$defs")
    for name, definition in definitions.items():
        definitions[name] = definition | {"pattern": _PATTERNS[name]} if name in _PATTERNS else _as_typed(definition)
    definitions["Image"]["type"] = ["object", "string"]
    settings = {f"{NAMESPACE}{key}": schema for key, schema in _as_typed(model)["properties"].items()}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A kubehatch stack file",
        "type": ["object", "null"],
        "properties": {
            "config": {
                "type": ["object", "null"],
                "properties": settings,
                "propertyNames": {"anyOf": [{"enum": list(settings)}, {"not": {"pattern": f"^{NAMESPACE}"}}]},
            }
        },
        "$defs": definitions | {"Secure": _SECURE},
    }


def _as_typed(schema: Schema) -> Schema:
    loose = {key: value for key, value in schema.items() if key != "title"}
    if (kind := schema.get("type")) in _ALSO and "enum" not in schema:
        loose["type"] = [kind, *_ALSO[kind]]
        if kind != "string":
            loose["pattern"] = "^[0-9]+$" if kind == "integer" else "^([tT]rue|[fF]alse|yes|no|on|off)$"
    if "anyOf" in schema:
        loose["anyOf"] = [_as_typed(choice) for choice in schema["anyOf"]]
    if "properties" in schema:
        loose["properties"] = {key: _slot(item) for key, item in schema["properties"].items()}
    for key in ("additionalProperties", "items"):
        if isinstance(schema.get(key), dict):
            loose[key] = _slot(schema[key])
    return loose


def _slot(schema: Schema) -> Schema:
    """A place for a value. It may be blank, or encrypted."""
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    rest = {key: value for key, value in schema.items() if key not in notes}
    return notes | {"anyOf": [_as_typed(rest), {"$ref": "#/$defs/Secure"}, {"type": "null"}]}

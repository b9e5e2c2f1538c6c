"""What a stack's state says of its cluster."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from ..dynamic import plan_of
from ..operations.pki import Keys
from ..spec import Plan
from .engine import Engine

type Resource = dict[str, Any]

_SECRET_MARK = "4dabf18193072939515e22adb298388d"


@dataclass(frozen=True)
class State:
    export: dict[str, Any] = field(repr=False)
    """As `pulumi stack export --show-secrets` prints it."""

    @classmethod
    def read(cls, engine: Engine) -> Self:
        return cls(json.loads(engine.ask("stack", "export", "--show-secrets")))

    @property
    def deployment(self) -> dict[str, Any]:
        return self.export["deployment"] or {}

    @property
    def resources(self) -> list[Resource]:
        return self.deployment.get("resources") or []

    @property
    def pending(self) -> list[dict[str, Any]]:
        """Operations that had begun and not ended when the state was last written."""
        return self.deployment.get("pending_operations") or []

    def urns(self, type_prefix: str) -> list[str]:
        return [resource["urn"] for resource in self.resources if resource["type"].startswith(type_prefix)]

    def outputs_of(self, kind: str) -> dict[str, Any] | None:
        found = (resource for resource in self.resources if resource["type"].endswith(f"/kubehatch:{kind}"))
        return next((reveal(resource["outputs"]) for resource in found), None)

    @cached_property
    def keys(self) -> Keys | None:
        return Keys.load(outputs["keys"]) if (outputs := self.outputs_of("Pki")) else None

    @cached_property
    def plan(self) -> Plan | None:
        """The plan against which the next change is judged. None until a first `up` has got past init."""
        return plan_of(outputs) if (outputs := self.outputs_of("Rollout")) else None

    @property
    def nodes(self) -> set[str]:
        """Those that have a host, whether or not they are still planned."""
        return {resource["id"] for resource in self.resources if resource["type"].endswith("/kubehatch:Login")}

    @property
    def protected(self) -> bool:
        return any(resource.get("protect") for resource in self.resources)


def reveal(value: Any) -> Any:
    if isinstance(value, list):
        return [reveal(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _SECRET_MARK in value and "plaintext" in value:
        return reveal(json.loads(value["plaintext"]))
    return {key: reveal(item) for key, item in value.items()}

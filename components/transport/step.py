"""A step is a script's name and its inputs, as data."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self


@dataclass(frozen=True)
class Step:
    name: str
    """The script: `scripts/linux/NAME.sh` or `scripts/windows/NAME.ps1`."""
    values: Mapping[str, str | Sequence[str]] = field(default_factory=dict, repr=False)
    """The script's variables: texts, and lists of texts."""
    files: Mapping[str, str | bytes] = field(default_factory=dict, repr=False)
    """Contents by their path on the host. The script decides when to put them there."""
    deadline: int = 60

    def with_values(self, **values: str | Sequence[str]) -> Self:
        return replace(self, values={**self.values, **values})

    def with_files(self, files: Mapping[str, str | bytes]) -> Self:
        return replace(self, files={**self.files, **files})

    def digest(self) -> str:
        inputs = json.dumps([self.values, self.files], sort_keys=True, default=bytes.hex)
        return hashlib.sha256(inputs.encode()).hexdigest()[:16]


class StepFailed(Exception):
    """Names the node, the step and the cause."""

    def __init__(self, node: str, step: str, cause: str) -> None:
        super().__init__(f"{node}: {step}: {cause}")
        self.node, self.step, self.cause = node, step, cause


def failure(name: str, step: str, status: int, errors: str) -> StepFailed:
    """A script's own complaint begins with the name and the step."""
    return StepFailed(name, step, errors.replace(f"{name}: {step}: ", "").strip() or f"exit status {status}")


class Unreachable(StepFailed):
    """The host did not answer. That says nothing about what is on it."""


class Connection(Protocol):
    def open(self, patience: float) -> None:
        """Connect, unless connected, trying for `patience` seconds. Raises Unreachable, or StepFailed if refused."""

    def run(self, step: Step) -> str:
        """Run a step on the open connection and return what it printed."""

    def close(self) -> None: ...

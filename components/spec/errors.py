"""What kubehatch raises when it refuses settings or a change."""

from collections.abc import Iterable
from typing import NamedTuple


class Problem(NamedTuple):
    key: str
    cause: str

    def __str__(self) -> str:
        return f"{self.key}: {self.cause}"


class SettingsError(ValueError):
    """Every problem that was found, each with its key."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))

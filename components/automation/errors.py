"""What the Automation API raises, beside `SettingsError`."""

from collections.abc import Iterable
from typing import NamedTuple

from ..spec import Problem, SettingsError


class ChangeRefused(SettingsError):
    """The settings are sound, but going there from the running cluster is not. Nothing was touched."""


class AutomationError(Exception):
    """Pulumi, the stack or a file cannot be used. The base of all errors below."""


class StackNotFound(AutomationError):
    pass


class StackLocked(AutomationError):
    """Another run holds the stack, or may."""


class Declined(AutomationError):
    """`confirm` said no. Nothing was touched."""


class ChecksFailed(AutomationError):
    """What `doctor` found, each with its fix. Nothing was touched."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class Failure(NamedTuple):
    node: str | None
    step: str
    cause: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


class RunFailed(AutomationError):
    """A step failed. The next `up` goes on from there."""

    def __init__(self, failures: Iterable[Failure]) -> None:
        self.failures = tuple(failures)
        super().__init__("\n".join(map(str, self.failures)))

"""Preview, build, change and destroy clusters from Python. docs/automation.md is the manual."""

from ..spec import SettingsError
from .errors import (
    AutomationError,
    ChangeRefused,
    ChecksFailed,
    Declined,
    Failure,
    RunFailed,
    StackLocked,
    StackNotFound,
)
from .events import Event, Message, NodeInfo, Preview, RefreshResult, Result, StepEnded, StepStarted, UpResult
lazy from .stack import ClusterStack

__all__ = [
    "AutomationError",
    "ChangeRefused",
    "ChecksFailed",
    "ClusterStack",
    "Declined",
    "Event",
    "Failure",
    "Message",
    "NodeInfo",
    "Preview",
    "RefreshResult",
    "Result",
    "RunFailed",
    "SettingsError",
    "StackLocked",
    "StackNotFound",
    "StepEnded",
    "StepStarted",
    "UpResult",
]

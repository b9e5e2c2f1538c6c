"""Preview, build, change and destroy clusters from Python. docs/automation.md is the manual."""

lazy from ..operations.doctor import Check
lazy from ..operations.status import MemberStatus, NodeStatus, Status
lazy from ..spec import SettingsError
lazy from .backup_file import Backup
lazy from .errors import (
    AutomationError,
    ChangeRefused,
    ChecksFailed,
    Declined,
    Failure,
    RunFailed,
    StackLocked,
    StackNotFound,
)
lazy from .events import Event, Message, NodeInfo, Preview, RefreshResult, Result, StepEnded, StepStarted, UpResult
lazy from .stack import ClusterStack

__all__ = [
    "AutomationError",
    "Backup",
    "ChangeRefused",
    "Check",
    "ChecksFailed",
    "ClusterStack",
    "Declined",
    "Event",
    "Failure",
    "MemberStatus",
    "Message",
    "NodeInfo",
    "NodeStatus",
    "Preview",
    "RefreshResult",
    "Result",
    "RunFailed",
    "SettingsError",
    "StackLocked",
    "StackNotFound",
    "Status",
    "StepEnded",
    "StepStarted",
    "UpResult",
]

"""Settings to a checked, resolved plan, and which changes are safe. Pure: no Pulumi, no I/O."""

from .errors import Problem, SettingsError
from .parse import parse
from .plan import API_PORT, Node, Plan, Role, VmShape
from .pools import Host
from .resolve import resolve
from .settings import ClusterSpec
from .stackfile import read_stack_file
from .values import Taint, Version

__all__ = [
    "API_PORT",
    "ClusterSpec",
    "Host",
    "Node",
    "Plan",
    "Problem",
    "Role",
    "SettingsError",
    "Taint",
    "Version",
    "VmShape",
    "parse",
    "read_stack_file",
    "resolve",
]

"""Run a script on a host. Knows no Kubernetes."""

from .step import Connection, Step, StepFailed, Unreachable
from .waiting import NotYet, wait_until

__all__ = ["Connection", "NotYet", "Step", "StepFailed", "Unreachable", "wait_until"]

"""Rules for Windows nodes."""

from collections.abc import Iterator

from .errors import Problem
from .plan import Plan


def of_plan(plan: Plan) -> Iterator[Problem]:
    for node in plan.nodes:
        if node.os == "windows":
            yield Problem(f"{node.pool}.os", "Windows nodes are not supported")

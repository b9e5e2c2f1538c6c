"""A list of changes in a reviewer's words: one line for all nodes that change alike."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ..spec import Plan, Role
from ..spec.changes import Action, Change


class Line(NamedTuple):
    action: Action
    sentence: str
    keys: tuple[str, ...]
    """The settings that cause it."""

    def __str__(self) -> str:
        named = self.action in (Action.RECONFIGURE, Action.REBUILD, Action.REFUSE) and self.keys[0] not in self.sentence
        return f"{self.sentence} ({', '.join(self.keys)})" if named else self.sentence


def summarise(old: Plan | None, new: Plan | None, changes: Iterable[Change]) -> list[Line]:
    nodes = {**(old.by_name if old else {}), **(new.by_name if new else {})}
    groups: dict[tuple[Action, str, Role | None], list[Change]] = {}
    for change in changes:
        alike = "" if change.action is Action.JOIN else change.reason
        groups.setdefault((change.action, alike, nodes[change.node].role if change.node else None), []).append(change)
    return [
        Line(action, _sentence(group, role, new), tuple(dict.fromkeys(change.key for change in group)))
        for (action, _, role), group in groups.items()
    ]


def as_json(old: Plan | None, new: Plan | None, changes: Sequence[Change]) -> dict[str, Any]:
    return {
        "changes": [change._asdict() for change in changes],
        "summary": [str(line) for line in summarise(old, new, changes)],
        "refused": any(change.refused for change in changes),
    }


def abbreviate(names: Iterable[str]) -> str:
    """compute-01, compute-02 and compute-03 are compute-01..03."""

    def series(entry: tuple[int, str]) -> object:
        place, name = entry
        return (found[1], int(found[2]) - place) if (found := re.fullmatch(r"(.*-)([0-9]+)", name)) else name

    runs = ([name for _, name in run] for _, run in groupby(enumerate(names), series))
    return ", ".join(run[0] if len(run) == 1 else f"{run[0]}..{run[-1].rpartition('-')[2]}" for run in runs)


def _sentence(group: list[Change], role: Role | None, new: Plan | None) -> str:
    first, names = group[0], list(dict.fromkeys(change.node for change in group if change.node))
    if not names:
        return f"{', '.join(change.key for change in group)}: {first.reason}"
    who, many = abbreviate(names), len(names) > 1
    at_once = new.spec.max_unavailable if new and role is Role.WORKER else 1
    pace = f", {'one' if at_once == 1 else at_once} at a time" if many else ""
    are = "are" if many else "is"
    match first.action:
        case Action.JOIN if many:
            return f"{who} join"
        case Action.UPGRADE if many:
            return f"{who} {first.reason.replace('upgrades', 'upgrade', 1)}{pace}"
        case Action.LEAVE if not new:
            return f"{who} {are} destroyed, with all data"
        case Action.LEAVE | Action.RESIZE if many:
            return f"{who} {'leave' if first.action is Action.LEAVE else f'are resized{pace}'}: each {first.reason}"
        case Action.RECONFIGURE:
            return f"{who} {are} reconfigured{pace}: {'on each, ' * many}{first.reason}"
        case Action.RELABEL:
            return f"{who} {'get' if many else 'gets'} other labels or taints"
        case Action.UPDATE:
            return f"{who}: {first.reason}"
        case Action.REBUILD:
            return f"{who} is rebuilt: it {first.reason}"
    return f"{who} {first.reason}"

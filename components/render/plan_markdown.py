"""A plan as a pull request's comment.

All text from the stack file goes inside a fenced block, behind a mark at the start of each line. Nothing there can
close the fence, so nothing there is a link, a mention or HTML.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from ..spec import Node, Plan, Problem, Role
from ..spec.changes import Action, Change
from .plan_summary import abbreviate, summarise

MAX_LINES, MAX_BOXES = 150, 40
"""Keeps a plan well inside GitHub's 65,536 characters for a comment, and its picture legible."""

_MARKS = frozendict({Action.JOIN: "+", Action.LEAVE: "-", Action.REBUILD: "-", Action.REFUSE: "-"})
_STYLES = frozendict(
    joins="fill:#dafbe1,stroke:#1a7f37,color:#000",
    leaves="fill:#ffebe9,stroke:#cf222e,color:#000,stroke-dasharray:4",
    changes="fill:#fff8c5,stroke:#9a6700,color:#000",
    refused="fill:#cf222e,stroke:#82071e,color:#fff",
)


def markdown(title: str, old: Plan | None, new: Plan | None, changes: Sequence[Change], preview: str = "") -> str:
    lines = summarise(old, new, changes)
    refused = any(change.refused for change in changes)
    verdict = "refused" if refused else "changes" if changes or preview else "no changes"
    parts = [_heading(title, verdict)]
    if lines:
        parts.append(_block((_MARKS.get(line.action, "!"), str(line)) for line in lines))
    if changes and (old or new):
        parts.append("\n".join(["```mermaid", *_picture(old, new, changes), "```"]))
    if preview:
        steps = _block((" ", line) for line in preview.splitlines())
        parts.append(f"<details><summary>Pulumi's preview</summary>\n\n{steps}\n\n</details>")
    return "\n\n".join(parts)


def markdown_problems(title: str, problems: Iterable[Problem]) -> str:
    return f"{_heading(title, 'refused')}\n\n{_block(('-', str(problem)) for problem in problems)}"


def _heading(title: str, verdict: str) -> str:
    return f"### `{re.sub(r'[^-\w./]', '_', title, flags=re.ASCII)[:200]}`: {verdict}"


def _block(entries: Iterable[tuple[str, str]]) -> str:
    lines = [
        # A closing fence may be indented by up to three spaces, and no more.
        f"{mark}{' ' * (1 if mark.strip() else 3)}{line}"
        for mark, text in entries
        for line in textwrap.wrap(_printable(text[:2000]), 100, subsequent_indent="  ", break_on_hyphens=False)
    ]
    more = [f"# and {len(lines) - MAX_LINES} more lines"] * (len(lines) > MAX_LINES)
    return "\n".join(["```diff", *lines[:MAX_LINES], *more, "```"])


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _picture(old: Plan | None, new: Plan | None, changes: Sequence[Change]) -> Iterator[str]:
    """Names, pools and the endpoint have passed the settings' checks, so they hold nothing that Mermaid reads."""
    plans = [plan for plan in (old, new) if plan]
    nodes = {name: node for plan in plans for name, node in plan.by_name.items()}
    actions: dict[str | None, dict[Action, None]] = {}
    for change in changes:
        actions.setdefault(change.node, {})[change.action] = None
    boxes: dict[str, dict[object, list[Node]]] = {}
    for node in nodes.values():
        alike = node.name if len(nodes) <= MAX_BOXES else tuple(actions.get(node.name, ()))
        boxes.setdefault(node.pool, {}).setdefault(alike, []).append(node)
    yield f'flowchart TB\n  api(["API at {plans[-1].endpoint}"])'
    for place, (pool, groups) in enumerate(list(boxes.items())[:MAX_BOXES]):
        yield f'  subgraph pool{place}["{pool}"]'
        for number, group in enumerate(groups.values()):
            done = list(actions.get(group[0].name, ()))
            detail = str(group[0].address) if len(group) == 1 else f"{len(group)} nodes"
            names = textwrap.shorten(abbreviate(node.name for node in group), 100, placeholder=" ...")
            label = "<br/>".join(filter(None, [names, detail, ", ".join(done)]))
            yield f'    node{place}x{number}["{label}"]{f":::{_style(done)}" if done else ""}'
        yield "  end"
        role = next(iter(groups.values()))[0].role
        yield f"  pool{place} --> api" if role is Role.WORKER else f"  {'pool0' if place else 'api'} --> pool{place}"
    yield from (f"  classDef {name} {style}" for name, style in _STYLES.items())


def _style(actions: list[Action]) -> str:
    if {Action.REBUILD, Action.REFUSE} & set(actions):
        return "refused"
    return {Action.JOIN: "joins", Action.LEAVE: "leaves"}.get(actions[0], "changes")

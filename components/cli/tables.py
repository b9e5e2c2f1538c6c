"""Tables in plain text. A cell is never cut or folded, so a command in one can be copied."""

from collections.abc import Iterable, Sequence

import typer

from ..automation import Preview
from ..render.plan_summary import summarise

_COLOURS = frozendict(
    dict.fromkeys(("join", "ok", "Ready"), "green")
    | dict.fromkeys(("leave", "rebuild", "refuse", "FAIL"), "red")
    | dict.fromkeys(("upgrade", "reconfigure", "resize", "relabel", "update", "warn"), "yellow")
)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [
            typer.style(cell, fg=_COLOURS.get(cell), bold=line is headings) + " " * (width - len(cell))
            for cell, width in zip(line, widths, strict=True)
        ]
        typer.echo("  ".join(cells).rstrip())


def print_plan(preview: Preview) -> None:
    if lines := summarise(preview.old, preview.new, preview.changes):
        print_table(("ACTION", "WHAT HAPPENS"), ((line.action.value, str(line)) for line in lines))
    else:
        typer.echo("No setting changes, but Pulumi has steps to run." if preview.has_changes else "No changes.")

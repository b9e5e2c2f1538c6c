"""`kubehatch plan`: what a change does to the cluster."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from ..automation import Preview
from ..render.plan_markdown import markdown, markdown_problems
from ..render.plan_summary import as_json as json_of
from ..render.plan_summary import summarise
from ..spec import Problem, SettingsError
from ..spec.encrypted import Reading, compare
from .offline import load
from .options import AsJson, Refresh, StackName
from .tables import print_plan
lazy from ..automation.stack import ClusterStack

HAS_CHANGES = 3


def plan(
    old: Annotated[
        Path | None, typer.Option("--from", metavar="OLD", help="The stack file as it was; /dev/null if it is new.")
    ] = None,
    new: Annotated[
        Path | None, typer.Option("--to", metavar="NEW", help="The stack file as it will be; /dev/null if deleted.")
    ] = None,
    stack: StackName = None,
    refresh: Refresh = False,
    as_json: AsJson = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit 3, not 0, if there are changes.")] = False,
) -> None:
    """Show what a change does to the cluster: between two stack files, or from the live stack to its file."""
    if as_json and as_markdown:
        raise SettingsError([Problem("--json", "cannot be combined with --markdown")])
    if (old or new) and (stack or refresh):
        raise SettingsError([Problem("--stack" if stack else "--refresh", "cannot be combined with --from or --to")])
    title = next((file.name for file in (new, old) if file and file != Path(os.devnull)), stack or "stack")
    try:
        if old or new:
            before, after, changes = compare(_side(old, " (in the old file)"), _side(new, ""))
            preview = Preview(before, after, tuple(changes))
        else:
            live = ClusterStack.open(stack)
            title, preview = live.name, live.preview(refresh=refresh)
    except SettingsError as error:
        if as_markdown:
            print(markdown_problems(title, error.problems))
        elif as_json:
            errors = [problem._asdict() for problem in error.problems]
            print(json.dumps({"changes": [], "summary": [], "refused": True, "errors": errors}, indent=2))
        raise
    steps = preview.diff if preview.operations else ""
    if as_json:
        pulumi = {"operations": dict(preview.operations), "diff": preview.diff} if preview.diff else None
        print(json.dumps(json_of(preview.old, preview.new, preview.changes) | {"pulumi": pulumi}, indent=2))
    elif as_markdown:
        print(markdown(title, preview.old, preview.new, preview.changes, steps))
    else:
        print_plan(preview)
        print(f"\n{steps}\n" * bool(steps), end="")
    if preview.refused:
        lines = summarise(preview.old, preview.new, (change for change in preview.changes if change.refused))
        raise SettingsError(Problem(line.keys[0], line.sentence.removeprefix(f"{line.keys[0]}: ")) for line in lines)
    raise typer.Exit(HAS_CHANGES if exit_code and preview.has_changes else 0)


def _side(file: Path | None, where: str) -> Reading | None:
    """An empty file is a cluster of defaults, so only Git's name for no file stands for no cluster."""
    try:
        return load(file) if file and file != Path(os.devnull) else None
    except SettingsError as error:
        raise SettingsError(Problem(problem.key, f"{problem.cause}{where}") for problem in error.problems) from None

"""Arguments that several commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NodeName = Annotated[str, typer.Argument(metavar="NODE", help="A node's name, such as compute-01.")]
Refresh = Annotated[bool, typer.Option("--refresh", help="Look at the live cluster first, to find drift.")]
StackName = Annotated[
    str | None,
    typer.Option("--stack", "-s", metavar="NAME", help="Without it: PULUMI_STACK, or the selected stack."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

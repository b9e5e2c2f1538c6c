"""The `kubehatch` command."""

import sys

import typer

from ..automation import AutomationError
from ..spec import SettingsError
from . import changing, offline

app = typer.Typer(
    help="Kubernetes on your own libvirt hosts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(offline.validate)
app.command()(offline.render)
for command in (changing.up, changing.replace, changing.destroy):
    app.command()(command)


def main() -> None:
    try:
        app()
    except SettingsError as error:
        for problem in error.problems:
            print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
    except AutomationError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)

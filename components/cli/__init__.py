"""The `kubehatch` command."""

import sys
from collections.abc import Callable

import typer

from ..automation import AutomationError, ChecksFailed, RunFailed
from ..spec import SettingsError
from ..transport import StepFailed
from . import backups, changing, downloads, inspecting, offline
from .plan import plan
from .tunnel import tunnel
from .windows_image import windows_image

app = typer.Typer(
    help="Kubernetes on your own libvirt hosts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Without a cluster": (offline.validate, plan, offline.render, offline.schema, windows_image),
    "Change a cluster": (changing.up, changing.replace, changing.destroy, backups.restore),
    "Look at a cluster": (
        inspecting.doctor,
        inspecting.status,
        inspecting.ssh,
        tunnel,
        inspecting.support_bundle,
        backups.backup,
    ),
}
for heading, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=heading)(command)
for group in (downloads.downloads, downloads.image):
    app.add_typer(group, rich_help_panel="Without a cluster")


def main() -> None:
    try:
        app()
    except SettingsError as error:
        _fail(2, *error.problems)
    except ChecksFailed as error:
        _fail(1, *error.problems, "nothing was touched. Mend the above, or pass --skip-checks")
    except RunFailed as error:
        _fail(1, *error.failures)
    except (AutomationError, StepFailed, OSError) as error:
        _fail(1, error)


def _fail(status: int, *errors: object) -> None:
    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    sys.exit(status)

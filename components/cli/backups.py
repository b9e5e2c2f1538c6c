"""`kubehatch backup` and `kubehatch restore`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..spec import Problem, SettingsError
from .changing import finish
from .inspecting import dated
from .options import StackName, Yes
lazy from ..automation.backup_file import Backup
lazy from ..automation.stack import ClusterStack
lazy from .display import Display

PASSPHRASE = "KUBEHATCH_BACKUP_PASSPHRASE"


def backup(
    file: Annotated[Path | None, typer.Argument(help="A new file. By default it is named for the time.")] = None,
    stack: StackName = None,
) -> None:
    """Save etcd, the keys, the stack's state and its settings in one encrypted file."""
    opened = ClusterStack.open(stack)
    print(opened.backup(file or dated(opened.name, "backup.age"), _passphrase(twice=True)))


def restore(
    file: Annotated[Path, typer.Argument(help="What `kubehatch backup` wrote.")],
    stack: Annotated[
        str | None, typer.Option("--stack", "-s", metavar="NAME", help="Without it: the stack that was backed up.")
    ] = None,
    yes: Yes = False,
    state_only: Annotated[
        bool, typer.Option("--state-only", help="Touch no node: only give an empty stack its state and settings.")
    ] = False,
) -> None:
    """Rebuild the control plane from a backup. Everything written to the cluster since then is lost."""
    saved = Backup.read(file, _passphrase(twice=False))
    opened = ClusterStack.open(stack or os.environ.get("PULUMI_STACK") or saved.stack)
    if state_only:
        opened.restore_state(saved)
        print(f"The stack {opened.name} has its state of {saved.taken} again.")
        return
    with Display(ask=not yes) as display:
        result = opened.restore(saved, on_event=display.show, confirm=display.confirm)
    finish(display, result)


def _passphrase(twice: bool) -> str:
    if given := os.environ.get(PASSPHRASE):
        return given
    if not sys.stdin.isatty():
        raise SettingsError([Problem(PASSPHRASE, "must be set when there is no terminal to ask on")])
    return str(typer.prompt("The backup's passphrase", hide_input=True, confirmation_prompt=twice, err=True))

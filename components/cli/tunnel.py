"""`kubehatch tunnel`."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Annotated

import typer

from .options import StackName
lazy from ..automation.stack import ClusterStack


def tunnel(
    command: Annotated[list[str] | None, typer.Argument(help="After --: a program, such as kubectl.")] = None,
    stack: StackName = None,
) -> None:
    """Keep the way over SSH to the API and to libvirt open: until Ctrl-C, or while a program runs."""
    with ClusterStack.open(stack).tunnel(report=lambda line: print(line, file=sys.stderr)) as kubeconfig:
        if command:
            # Ctrl-C reaches the program too, which may need the tunnel to end in good order.
            signal.signal(signal.SIGINT, lambda *_: None)
            status = subprocess.run(command, env=os.environ | {"KUBECONFIG": str(kubeconfig)}).returncode
            raise typer.Exit(status if status >= 0 else 128 - status)
        print(f"Open until Ctrl-C. In another terminal, set KUBECONFIG to {kubeconfig}", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()

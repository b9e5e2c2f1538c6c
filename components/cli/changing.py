"""Commands that change a cluster."""

import shlex
from typing import Annotated

import typer

from ..automation import UpResult
from .options import NodeName, Refresh, StackName, Yes
lazy from ..automation.stack import ClusterStack
lazy from .display import Display


def up(
    stack: StackName = None,
    yes: Yes = False,
    refresh: Refresh = False,
    skip_checks: Annotated[bool, typer.Option("--skip-checks", help="Do not run `doctor` for new nodes.")] = False,
) -> None:
    """Build the cluster, or bring it in line with the stack file. Goes on from a run that failed or was killed."""
    with Display(ask=not yes) as display:
        result = ClusterStack.open(stack).up(
            refresh=refresh, checks=not skip_checks, on_event=display.show, confirm=display.confirm
        )
    finish(display, result)


def replace(node: NodeName, stack: StackName = None, yes: Yes = False) -> None:
    """Take a node out of the cluster and build it again, as the stack file now describes it. Its data is lost."""
    with Display(ask=not yes) as display:
        result = ClusterStack.open(stack).replace(node, on_event=display.show, confirm=display.confirm)
    finish(display, result)


def destroy(stack: StackName = None, yes: Yes = False) -> None:
    """Delete the cluster's VMs and reset its existing hosts."""
    with Display(ask=not yes) as display:
        result = ClusterStack.open(stack).destroy(on_event=display.show, confirm=display.confirm)
    display.timings(result)
    print(f"The stack holds no cluster now ({result.seconds:.0f} s).")


def finish(display: Display, result: UpResult) -> None:
    display.timings(result)
    count = len(result.nodes)
    print(f"The cluster is up at {result.endpoint}: {count} node{'s' * (count != 1)}, in {result.seconds:.0f} s.\n")
    print(f"  export KUBECONFIG={shlex.quote(str(result.kubeconfig_file))}\n  kubectl get nodes")

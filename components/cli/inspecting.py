"""Commands that look at a cluster, or at where it is to be built."""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from .options import AsJson, NodeName, StackName
from .tables import print_table
lazy from ..automation.stack import ClusterStack


def doctor(stack: StackName = None, as_json: AsJson = False) -> None:
    """Check the workstation, each hypervisor and each existing host. Changes nothing."""
    checks = ClusterStack.open(stack).doctor()
    if as_json:
        print(json.dumps({"checks": [check._asdict() for check in checks]}, indent=2))
    else:
        rows = ((check.outcome, check.subject, check.topic, check.finding) for check in checks)
        print_table(("", "WHERE", "CHECK", "FINDING"), rows)
    raise typer.Exit(any(check.failed for check in checks))


def status(stack: StackName = None, as_json: AsJson = False) -> None:
    """Show the nodes, their versions, etcd's members and when certificates expire. Exits 1 if anything is wrong."""
    found = ClusterStack.open(stack).status()
    if as_json:
        print(json.dumps(found.describe(), indent=2))
        raise typer.Exit(not found.healthy)
    print(f"Kubernetes {found.version} at {found.endpoint}. Its CA expires on {_day(found.ca_expires)}.\n")
    print_table(
        ("NODE", "ROLE", "OS", "ADDRESS", "VERSION", "CERTIFICATES UNTIL", "STATE"),
        (
            (n.name, n.role, n.os, n.address, n.version or "-", _day(n.certificates_expire), n.problem or "Ready")
            for n in found.nodes
        ),
    )
    if found.etcd:
        print()
        print_table(
            ("ETCD MEMBER", "ID", "KIND", "STATE"),
            (
                (m.name or m.address, m.id, "learner" if m.learner else "voter", "ok" if m.healthy else "FAIL")
                for m in found.etcd
            ),
        )
    print("".join(f"\nproblem: {problem}\n" for problem in found.problems), end="")
    raise typer.Exit(not found.healthy)


def ssh(
    node: NodeName,
    command: Annotated[list[str] | None, typer.Argument(help="After --: a command for the node's shell.")] = None,
    stack: StackName = None,
) -> None:
    """Log in to a Linux node, with its host key pinned."""
    with ClusterStack.open(stack).ssh_command(node) as login:
        raise typer.Exit(subprocess.run([*login, *(command or ())]).returncode)


def support_bundle(
    file: Annotated[
        Path | None, typer.Argument(help="A new .tar.gz file. By default it is named for the time.")
    ] = None,
    stack: StackName = None,
) -> None:
    """Collect every node's logs, console and documents into one archive, without secrets."""
    opened = ClusterStack.open(stack)
    print(opened.support_bundle(file or dated(opened.name, "support.tar.gz")))


def dated(stack: str, ending: str) -> Path:
    return Path(f"{stack.rpartition('/')[2]}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.{ending}")


def _day(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M}" if moment else "-"

"""An `ssh` command line for one node."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..operations.live import LiveCluster
from ..operations.logins import ssh_target
from ..render.access import ssh_config
from ..spec import Node, Problem, SettingsError
from ..transport import StepFailed
from .archive import write_private
from .errors import AutomationError


@contextmanager
def ssh_command(cluster: LiveCluster, node: Node) -> Iterator[list[str]]:
    if node.os != "linux":
        raise SettingsError([Problem("NODE", f"{node.name} runs Windows, which kubehatch reaches over WinRM")])
    try:
        target = ssh_target(node, cluster.keys)
    except StepFailed as failure:
        raise AutomationError(str(failure)) from None
    with tempfile.TemporaryDirectory(prefix="kubehatch-") as folder:
        (config := Path(folder, "config")).write_text(ssh_config(cluster.plan, {node.name: target.host_key}))
        # A VM's key is in no file but this one.
        identity = []
        if node.vm:
            write_private(key := Path(folder, "key"), cluster.keys.ssh_key.private.encode())
            identity = ["-i", str(key), "-o", "IdentitiesOnly=yes"]
        yield ["ssh", "-F", str(config), *identity, "--", node.name]

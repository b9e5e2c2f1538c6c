"""From a stock Linux host to one that kubeadm accepts."""

import pulumi
from pulumi_command import remote

from ..dynamic import Basis, options
from ..machines.login import Login
from ..operations import linux
from ..spec import Node
from ..transport import bundle


class NodePreparation(remote.Command):
    """Runs once. Later changes reach the host through Rollout, one node at a time, with the same script."""

    def __init__(self, basis: Basis, node: Node, login: Login, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__(
            f"{basis.name}-{node.name}-prepare",
            connection=login.connection,
            create=bundle.command(),
            stdin=basis.with_keys(lambda keys: bundle.pack(node.name, linux.preparation(basis.plan, node, keys))),
            add_previous_output_in_env=False,
            opts=options(opts, ignore_changes=["connection", "create", "stdin"], additional_secret_outputs=["stdin"]),
        )

"""A host that answers. For an existing host, this takes a Machine's place."""

from typing import Any

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, live_cluster, options
from ..transport import StepFailed, Unreachable
lazy from ..operations import linux, tunnels
lazy from ..operations.logins import ssh_target
lazy from ..operations.resize import why_down
lazy from ..render import access
lazy from ..spec import Node, libvirt_names
lazy from ..transport.ssh import SshTarget


def _for_command(target: SshTarget) -> Props:
    place: Props = {"host": target.address, "port": target.port, "user": target.user, "hostKey": target.host_key}
    return place | ({"privateKey": target.private_key} if target.private_key else {})


class LoginProvider(Provider):
    watched = ("login",)

    def create(self, props: Props, is_new: bool = True) -> CreateResult:
        with live_cluster(props) as cluster:
            node = cluster.plan.by_name[props["node"]]
            try:
                # A sysprepped image runs Windows Setup and restarts before it answers.
                sets_up = node.vm and node.os == "windows"
                cluster.connection(node).open(cluster.plan.deadline("prepare" if sets_up else "connect"))
            except Unreachable as failure:
                if not node.vm:
                    raise
                log = libvirt_names.console_log(cluster.keys.cluster_id, node.name)
                cause = f"{failure.cause}; {why_down(cluster, node) or 'its VM runs'}, and its console is in {log}"
                raise StepFailed(node.name, failure.step, cause) from None
            if is_new and node.os == "linux":
                # NodePreparation's own connection carries only text.
                linux.deliver(cluster, node)
        outputs: Props = {"login": props["login"], "hostKey": "", "connection": {}}
        if node.os == "linux":
            target = ssh_target(node, cluster.keys)
            connection = _for_command(target)
            if target.jump:
                connection["proxy"] = _for_command(target.jump)
            if len(node.via) > 1:
                port = tunnels.jump_port(cluster.plan, node, cluster.keys.cluster_id)
                connection["proxy"] |= {"host": "127.0.0.1", "port": port}
            outputs |= {"hostKey": target.host_key, "connection": connection}
        return CreateResult(node.name, outputs)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(self.create(_news, is_new=False).outs)


class Login(Resource, module="kubehatch", name="Login"):
    """Waits for the host and proves the login. pulumi-command would retry a wrong key, and knows no deadline."""

    hostKey: Output[str]
    connection: Output[Any]
    """For a pulumi-command resource."""

    def __init__(self, basis: Basis, node: Node, opts: pulumi.ResourceOptions | None = None) -> None:
        door = f" at {basis.plan.spec.tunnel_port}" if len(node.via) > 1 else ""
        own = {"node": node.name, "login": access.describe_login(node) + door, "hostKey": None, "connection": None}
        opts = options(opts, additional_secret_outputs=["connection"])
        super().__init__(LoginProvider(), f"{basis.name}-{node.name}-login", basis.packed_inputs | own, opts)

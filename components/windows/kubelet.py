"""One Windows node's membership."""

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, Resource

from ..dynamic import Basis, Props, live_cluster
from ..kubeadm.control_plane_init import ControlPlaneInit
from ..kubeadm.node_join import NodeJoinProvider
from ..operations.pki import Keys
from ..render import access
from ..spec import Node
lazy from ..operations.windows import start_kube_proxy
lazy from ..operations.windows_logins import winrm_target


class WindowsKubeletProvider(NodeJoinProvider):
    def create(self, props: Props) -> CreateResult:
        joined = super().create(props)
        # A host that was removed while it was off returns as a member, but its kube-proxy's token was revoked.
        with live_cluster(props) as cluster:
            start_kube_proxy(cluster, cluster.plan.by_name[props["node"]])
        return joined


class WindowsKubelet(Resource, module="kubehatch", name="WindowsKubelet"):
    """A NodeJoin over WinRM that also prepares its host: features, a restart, containerd, and native services."""

    def __init__(
        self, basis: Basis, node: Node, init: ControlPlaneInit, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        def describe_login(keys: Keys) -> str:
            # A new password must reach the state, or the delete could not log in to reset the host.
            target = winrm_target(basis.plan, node, keys)
            proof = keys.fingerprint(repr((target.password, target.ca_certificate, target.server_name)))
            return f"{access.describe_login(node)} {proof}"

        own = {"node": node.name, "login": Output.unsecret(basis.with_keys(describe_login))}
        props = basis.packed_inputs | own | {"token": init.token_for(node), "discoveryHash": init.discoveryHash}
        super().__init__(WindowsKubeletProvider(), f"{basis.name}-{node.name}-join", props, opts)

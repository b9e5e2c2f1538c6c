"""The stack's outputs."""

from collections.abc import Sequence
from typing import Any

import pulumi
from pulumi import Output

from .dynamic import Basis
from .kubeadm.pki import AdminCertificate, Pki
from .machines.site import Site
from .operations.pki import Keys
from .render import access
from .spec import Node
lazy from .operations import windows_logins


def admin_kubeconfig(basis: Basis, pki: Pki, admin: AdminCertificate, ready: pulumi.CustomResource) -> Output[str]:
    """Not known until `ready` exists."""
    plan, context = basis.plan, f"kubehatch-{pulumi.get_stack()}"

    def kubeconfig(known: Sequence[str]) -> str:
        ca, certificate, key, _, cluster_id = known
        return access.kubeconfig(context, plan.endpoint, ca, certificate, key, access.api_address(plan, cluster_id))

    credentials = Output.all(pki.caCertificate, admin.certificate, admin.key, ready.id, basis.cluster_id)
    return Output.secret(credentials.apply(kubeconfig))


def cluster_outputs(
    basis: Basis, pki: Pki, admin: AdminCertificate, site: Site, ready: pulumi.CustomResource
) -> dict[str, Any]:
    plan = basis.plan
    host_keys = Output.all(**{node.name: site.logins[node.name].hostKey for node in plan.nodes if node.os == "linux"})
    windows = [node for node in plan.nodes if node.os == "windows"]

    def inventory(keys: dict[str, str]) -> dict[str, Any]:
        over_ssh = {name: access.ssh_variables(plan.by_name[name], key) for name, key in keys.items()}
        return access.inventory(plan, over_ssh | {node.name: access.winrm_variables(node) for node in windows})

    outputs: dict[str, Any] = {
        "kubeconfig": admin_kubeconfig(basis, pki, admin, ready),
        "endpoint": f"https://{plan.endpoint}",
        "discoveryHash": pki.discoveryHash,
        "nodes": [node.describe() for node in plan.nodes],
        "inventory": host_keys.apply(inventory),
        "sshConfig": host_keys.apply(lambda keys: access.ssh_config(plan, keys)),
        "sshPrivateKey": basis.with_keys(lambda keys: keys.ssh_key.private),
    }
    return outputs | (_windows_outputs(basis, windows) if windows else {})


def _windows_outputs(basis: Basis, nodes: list[Node]) -> dict[str, Any]:
    def authorities(keys: Keys) -> str:
        return "".join(dict.fromkeys(f"{windows_logins.authority(node, keys).strip()}\n" for node in nodes))

    return {
        "windowsPasswords": basis.with_keys(
            lambda keys: {node.name: windows_logins.password(node, keys) for node in nodes}
        ),
        "winrmCa": Output.unsecret(basis.with_keys(authorities)),
    }

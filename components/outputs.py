"""The stack's outputs."""

from typing import Any

import pulumi
from pulumi import Output

from .dynamic import Basis
from .kubeadm.pki import AdminCertificate, Pki
from .machines.site import Site
from .render import access


def cluster_outputs(
    basis: Basis, pki: Pki, admin: AdminCertificate, site: Site, ready: pulumi.CustomResource
) -> dict[str, Any]:
    plan, context = basis.plan, f"kubehatch-{pulumi.get_stack()}"
    credentials = Output.all(pki.caCertificate, admin.certificate, admin.key, ready.id)
    host_keys = Output.all(**{node.name: site.logins[node.name].hostKey for node in plan.nodes if node.os == "linux"})

    def inventory(keys: dict[str, str]) -> dict[str, Any]:
        return access.inventory(
            plan, {name: access.ssh_variables(plan.by_name[name], key) for name, key in keys.items()}
        )

    return {
        "kubeconfig": Output.secret(credentials.apply(lambda pem: access.kubeconfig(context, plan.endpoint, *pem[:3]))),
        "endpoint": f"https://{plan.endpoint}",
        "discoveryHash": pki.discoveryHash,
        "nodes": [node.describe() for node in plan.nodes],
        "inventory": host_keys.apply(inventory),
        "sshConfig": host_keys.apply(lambda keys: access.ssh_config(plan, keys)),
        "sshPrivateKey": basis.with_keys(lambda keys: keys.ssh_key.private),
    }

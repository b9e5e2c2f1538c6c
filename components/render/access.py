"""How people and their tools reach the cluster: kubeconfig, ssh_config and an Ansible inventory."""

import base64
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ..spec import Host, Node, Plan, Role
from ..spec.placement import Hop, Way
from . import cloud_init
from .documents import Document, to_yaml

WINDOWS_USER = "kubehatch"
WINRM_PORT = 5986
WINRM_CA_FILE = "winrm-ca.pem"
"""Where the inventory expects the stack's `winrmCa`."""


class Login(NamedTuple):
    user: str
    port: int
    key_file: str | None


def login(node: Node) -> Login:
    match node.os, node.machine:
        case "windows", Host(winrm=winrm):
            return Login(winrm.user or "Administrator", winrm.port or WINRM_PORT, None)
        case "windows", _:
            return Login(WINDOWS_USER, WINRM_PORT, None)
        case _, Host(ssh=ssh):
            return Login(ssh.user or "root", ssh.port or 22, ssh.key)
    return Login(cloud_init.USER, 22, None)


def describe_login(node: Node) -> str:
    """Changes whenever the way to the node does. It holds no secret."""
    user, port, key_file = login(node)
    host_key = node.machine.host_key if isinstance(node.machine, Host) else None
    return " ".join(filter(None, [f"{user}@{node.address}:{port}", key_file, host_key, describe_way(node.via)]))


def describe_way(way: Way) -> str:
    return " ".join(f"via {' '.join(str(part) for part in hop if part)}" for hop in way)


def tunnel_port(plan: Plan, cluster_id: str) -> int:
    """Below the ports that systems give out by themselves. Those just above it lead to the hypervisors."""
    return plan.spec.tunnel_port or 20000 + int(cluster_id, 16) % 8000


def published_api(plan: Plan) -> str | None:
    """HOST:PORT on a hypervisor, where that is how the workstation reaches the API."""
    if not (plan.spec.publish.api and plan.ways) or plan.spec.bastion:
        return None
    settings = plan.spec.hypervisors[min(plan.stations)]
    host = str(settings.publish_address or settings.address)
    return f"{f'[{host}]' if ':' in host else host}:{plan.spec.publish.api}"


def api_address(plan: Plan, cluster_id: str) -> str:
    """The HOST:PORT at which the workstation finds the API."""
    return published_api(plan) or f"127.0.0.1:{tunnel_port(plan, cluster_id)}" if plan.ways else plan.endpoint


def kubeconfig(name: str, endpoint: str, ca: str, certificate: str, key: str, address: str | None = None) -> str:
    user = {"client-certificate-data": _encoded(certificate), "client-key-data": _encoded(key)}
    return kubeconfig_for(user, name, endpoint, ca, address)


def kubeconfig_for(user: Document, name: str, endpoint: str, ca: str, address: str | None = None) -> str:
    """With another `address`, the server's certificate is still checked against the endpoint."""
    cluster = {"server": f"https://{address or endpoint}", "certificate-authority-data": _encoded(ca)}
    if address not in (None, endpoint):
        cluster["tls-server-name"] = endpoint.rpartition(":")[0]
    return to_yaml(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
    )


def ssh_config(plan: Plan, host_keys: Mapping[str, str]) -> str:
    """One block for each node in `host_keys`. A VM's key is the stack's `sshPrivateKey`, in the SSH agent."""
    blocks: dict[str, list[str]] = {}
    for name, host_key in host_keys.items():
        node, jump = plan.by_name[name], dict[str, str]()
        user, port, key_file = login(node)
        for hop in node.via:
            blocks[_alias(hop)] = _block(_alias(hop), hop, jump)
            jump = {"ProxyJump": _alias(hop)}
        blocks[name] = _block(name, Hop(node.key, str(node.address), port, user, host_key, key_file), jump)
    return "\n".join(line for block in blocks.values() for line in block) + "\n"


def _block(name: str, server: Hop, more: Mapping[str, str]) -> list[str]:
    options = {"HostName": server.address, **_options(name, server), **more}
    return [f"Host {name}", *(f"  {option} {value}" for option, value in options.items())]


def _options(name: str, server: Hop) -> dict[str, str]:
    options = {"User": server.user, "Port": str(server.port)} | _pinned(name, server.host_key)
    if server.key_file:
        escaped = server.key_file.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
        options["IdentityFile"] = f'"{escaped}"'
    return options


def _alias(hop: Hop) -> str:
    """No node's name has a dot."""
    return f"{hop.key}.jump"


def _proxy(way: Way, address: str, port: int) -> dict[str, str]:
    """ProxyJump's own hosts can be given no options on a command line, so no pinned key."""
    if not way:
        return {}
    *earlier, hop = way
    options = _options(_alias(hop), hop) | _proxy(tuple(earlier), hop.address, hop.port)
    command = ["ssh", *(f"-o{option}={value}" for option, value in options.items()), f"-W[{address}]:{port}"]
    return {"ProxyCommand": shlex.join([*command, hop.address]).replace("%", "%%")}


def inventory(plan: Plan, variables: Mapping[str, Document]) -> Document:
    """Ansible's YAML inventory, given each node's connection variables."""

    def group(role: Role) -> Document:
        return {
            "hosts": {
                node.name: {"ansible_host": str(node.address), "type": "virtual" if node.vm else "physical"}
                | variables[node.name]
                for node in plan.nodes
                if node.role is role
            }
        }

    members = {"controller_nodes": group(Role.CONTROL_PLANE), "compute_nodes": group(Role.WORKER)}
    return {"all": {"children": {"cluster_nodes": {"children": members}, "etcd_nodes": group(Role.ETCD)}}}


def ssh_variables(node: Node, host_key: str) -> Document:
    user, port, key_file = login(node)
    options = _pinned(node.name, host_key) | _proxy(node.via, str(node.address), port)
    variables = {"ansible_connection": "ssh", "ansible_user": user, "ansible_port": port}
    variables["ansible_ssh_common_args"] = shlex.join(f"-o{option}={value}" for option, value in options.items())
    return variables | ({"ansible_ssh_private_key_file": key_file} if key_file else {})


def winrm_variables(node: Node) -> Document:
    """The inventory is no secret, so it names the stack's `windowsPasswords` in place of a password."""
    user, port, _ = login(node)
    server_name = node.machine.winrm.server_name if isinstance(node.machine, Host) else None
    return {
        "ansible_connection": "winrm",
        "ansible_user": user,
        "ansible_password": "{{ windowsPasswords[inventory_hostname] }}",
        "ansible_port": port,
        "ansible_winrm_scheme": "https",
        "ansible_winrm_transport": "ntlm",
        "ansible_winrm_server_cert_validation": "validate",
        "ansible_winrm_ca_trust_path": WINRM_CA_FILE,
    } | ({"ansible_winrm_host": server_name} if server_name else {})


def _encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()


def _pinned(name: str, host_key: str | None) -> dict[str, str]:
    """A host key that the stack knows is pinned in place, so no known_hosts file is needed or touched."""
    if not host_key:
        return {"StrictHostKeyChecking": "yes"}
    return {
        "HostKeyAlias": name,
        "KnownHostsCommand": f"/bin/echo {name} {host_key}",
        "UserKnownHostsFile": "/dev/null",
        "StrictHostKeyChecking": "yes",
    }

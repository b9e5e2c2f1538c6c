"""How people and their tools reach the cluster: kubeconfig, ssh_config and an Ansible inventory."""

import base64
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ..spec import Host, Node, Plan, Role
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
    return " ".join(filter(None, [f"{user}@{node.address}:{port}", key_file, host_key]))


def kubeconfig(name: str, endpoint: str, ca: str, certificate: str, key: str) -> str:
    user = {"client-certificate-data": _encoded(certificate), "client-key-data": _encoded(key)}
    return kubeconfig_for(user, name, endpoint, ca)


def kubeconfig_for(user: Document, name: str, endpoint: str, ca: str) -> str:
    cluster = {"server": f"https://{endpoint}", "certificate-authority-data": _encoded(ca)}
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
    lines = []
    for name, host_key in host_keys.items():
        node = plan.by_name[name]
        user, port, key_file = login(node)
        options = {"HostName": node.address, "User": user, "Port": port} | _pinned(node, host_key)
        if key_file:
            escaped = key_file.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
            options["IdentityFile"] = f'"{escaped}"'
        lines += [f"Host {name}", *(f"  {option} {value}" for option, value in options.items())]
    return "\n".join(lines) + "\n"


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
    options = shlex.join(f"-o{option}={value}" for option, value in _pinned(node, host_key).items())
    variables = {"ansible_connection": "ssh", "ansible_user": user, "ansible_port": port}
    variables["ansible_ssh_common_args"] = options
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


def _pinned(node: Node, host_key: str) -> dict[str, str]:
    """The host key is pinned in place, so no known_hosts file is needed or touched."""
    return {
        "HostKeyAlias": node.name,
        "KnownHostsCommand": f"/bin/echo {node.name} {host_key}",
        "UserKnownHostsFile": "/dev/null",
        "StrictHostKeyChecking": "yes",
    }

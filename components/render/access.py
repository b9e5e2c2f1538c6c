"""How people and their tools reach the cluster: kubeconfig, ssh_config and an Ansible inventory."""

import base64
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ..spec import Host, Node, Plan, Role
from . import cloud_init
from .documents import Document, to_yaml


class Login(NamedTuple):
    user: str
    port: int
    key_file: str | None


def login(node: Node) -> Login:
    if isinstance(host := node.machine, Host):
        return Login(host.ssh.user or "root", host.ssh.port or 22, host.ssh.key)
    return Login(cloud_init.USER, 22, None)


def describe_login(node: Node) -> str:
    """Changes whenever the way to the node does. It holds no secret."""
    user, port, key_file = login(node)
    host_key = node.machine.host_key if isinstance(node.machine, Host) else None
    return " ".join(filter(None, [f"{user}@{node.address}:{port}", key_file, host_key]))


def kubeconfig(name: str, endpoint: str, ca: str, certificate: str, key: str) -> str:
    def encoded(pem: str) -> str:
        return base64.b64encode(pem.encode()).decode()

    cluster = {"server": f"https://{endpoint}", "certificate-authority-data": encoded(ca)}
    user = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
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


def _pinned(node: Node, host_key: str) -> dict[str, str]:
    """The host key is pinned in place, so no known_hosts file is needed or touched."""
    return {
        "HostKeyAlias": node.name,
        "KnownHostsCommand": f"/bin/echo {node.name} {host_key}",
        "UserKnownHostsFile": "/dev/null",
        "StrictHostKeyChecking": "yes",
    }

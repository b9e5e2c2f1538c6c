"""A Linux VM's seed disk."""

from ..spec import Node, Plan
from .documents import Document, to_yaml

USER = "kubehatch"


def user_data(node: Node, authorized_key: str, host_key: str, host_private_key: str) -> str:
    account = {
        "name": USER,
        "shell": "/bin/bash",
        "sudo": "ALL=(ALL) NOPASSWD:ALL",
        "lock_passwd": True,
        "ssh_authorized_keys": [authorized_key],
    }
    document = {
        "hostname": node.name,
        "users": [account],
        # `ssh_pwauth` would restart sshd just after the first login has worked.
        "write_files": [{"path": "/etc/ssh/sshd_config.d/10-kubehatch.conf", "content": "PasswordAuthentication no\n"}],
        "ssh_keys": {"ed25519_private": host_private_key, "ed25519_public": host_key},
        "ssh": {"emit_keys_to_console": False},
        "no_ssh_fingerprints": True,
    }
    return f"#cloud-config\n{to_yaml(document)}"


def meta_data(node: Node, instance: str) -> str:
    return to_yaml({"instance-id": instance, "local-hostname": node.name})


def network_config(plan: Plan, node: Node) -> str:
    assert node.vm, "an existing host has no seed"
    cidr, gateway = plan.spec.network.cidr, str(node.vm.station.gateway)
    primary = {
        "match": {"macaddress": node.mac},
        "addresses": [f"{node.address}/{cidr.prefixlen}"],
        # cloud-init 25.1 crashes on `to: default`.
        "routes": [{"to": "0.0.0.0/0", "via": gateway}],
        # Preparation puts `network.dnsServers` in front of this, and can take them away again.
        "nameservers": {"addresses": [gateway]},
    }
    interfaces = {"primary": primary | ({"mtu": plan.mtu} if plan.mtu else {})}
    for name, nic in node.vm.extra_nics.items():
        # `optional`: the boot does not wait for it.
        extra: Document = {"match": {"macaddress": node.mac_of(name)}, "set-name": name, "optional": True}
        if nic.cidr:
            extra["addresses"] = [f"{nic.cidr[int(node.address) - int(cidr[0])]}/{nic.cidr.prefixlen}"]
        interfaces[name] = extra | ({"mtu": nic.mtu} if nic.mtu else {})
    return to_yaml({"version": 2, "ethernets": interfaces})

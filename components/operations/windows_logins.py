"""What it takes to log in to a Windows node."""

import base64

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, load_pem_private_key, pkcs12

from ..render.access import login
from ..spec import Host, Node, Plan
from .pki import CA_LIFE, Keys
lazy from ..transport.winrm import WinRmTarget
lazy from .logins import jump_target


def winrm_target(plan: Plan, node: Node, keys: Keys) -> WinRmTarget:
    user, port, _ = login(node)
    return WinRmTarget(
        node.name,
        str(node.address),
        port,
        user,
        password(node, keys),
        authority(node, keys),
        server_name=node.machine.winrm.server_name if isinstance(node.machine, Host) else None,
        first_boot=bool(node.vm),
        outage=plan.deadline("connect"),
        jump=jump_target(node.via) if node.via else None,
    )


def password(node: Node, keys: Keys) -> str:
    if isinstance(host := node.machine, Host):
        assert host.winrm.password, "the settings require it"
        return host.winrm.password.get_secret_value()
    # 120 bits. The prefix meets Windows' rule of three kinds of character, whatever follows.
    return f"Kh1-{base64.b32encode(keys.derive(f'windows password {node.name}')[:15]).decode().lower()}"


def authority(node: Node, keys: Keys) -> str:
    if isinstance(host := node.machine, Host):
        assert host.winrm.ca_certificate, "the settings require it"
        return host.winrm.ca_certificate
    return keys.ca.certificate


def listener_pfx(node: Node, keys: Keys) -> bytes:
    """A VM's WinRM certificate and key, under its password.

    It serves the node's address alone, as its kubelet's does, so it passes for no API server and for no client.
    Nothing renews it, so it lasts as long as the CA.
    """
    issued = keys.ca.issue(f"winrm:{node.name}", CA_LIFE, serving=[node.address], algorithm="RSA-2048")
    key = load_pem_private_key(issued.key.encode(), None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, rsa.RSAPrivateKey)
    protection = BestAvailableEncryption(password(node, keys).encode())
    return pkcs12.serialize_key_and_certificates(b"kubehatch WinRM", key, issued.parsed, None, protection)

"""What it takes to log in to a Linux node."""

from collections.abc import Mapping
from pathlib import Path

import paramiko

from ..render.access import login
from ..spec import Host, Node
from ..transport import StepFailed
from ..transport.ssh import SshTarget, load_private_key
from .pki import Keys

_KNOWN_HOSTS = "~/.ssh/known_hosts"


def ssh_target(node: Node, keys: Keys) -> SshTarget:
    user, port, key_file = login(node)
    if isinstance(host := node.machine, Host):
        host_key, private_key = host.host_key or _known_key(node, port), key_file and _read_key(node, key_file)
    else:
        host_key, private_key = keys.host_key(node.name).public, keys.ssh_key.private
    return SshTarget(node.name, str(node.address), port, user, host_key, private_key, first_boot=bool(node.vm))


def _read_key(node: Node, path: str) -> str:
    try:
        load_private_key(text := Path(path).expanduser().read_text())
    except OSError as error:
        raise StepFailed(node.name, "connect", f"ssh.key: cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise StepFailed(node.name, "connect", f"ssh.key: {path} {error}") from None
    return text


def _known_key(node: Node, port: int) -> str:
    path = Path(_KNOWN_HOSTS).expanduser()
    known = paramiko.HostKeys()
    # paramiko gives up on a whole file for one @cert-authority line, so lines are read one by one.
    for line in path.read_text(errors="replace").splitlines() if path.exists() else ():
        if line and not line.startswith(("#", "@")) and (entry := paramiko.hostkeys.HostKeyEntry.from_line(line)):
            for name in entry.hostnames:
                known.add(name, entry.key.get_name(), entry.key)
    found: Mapping[str, paramiko.PKey] = (
        known.lookup(str(node.address) if port == 22 else f"[{node.address}]:{port}") or {}
    )
    for kind in sorted(found, reverse=True):
        if kind != "ssh-rsa":
            return f"{kind} {found[kind].get_base64()}"
    raise StepFailed(
        node.name,
        "connect",
        f"{_KNOWN_HOSTS} has no ed25519 or ECDSA key for {node.address}; "
        f"set {node.key}.hostKey to the content of the host's /etc/ssh/ssh_host_ed25519_key.pub",
    )

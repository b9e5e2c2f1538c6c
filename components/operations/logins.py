"""What it takes to log in to a Linux node, a hypervisor or the bastion."""

from collections.abc import Mapping
from pathlib import Path

import paramiko

from ..render.access import login
from ..spec import Host, Node
from ..spec.placement import Hop, Way
from ..transport import StepFailed
from ..transport.ssh import SshTarget, load_private_key
from .pki import Keys

_KNOWN_HOSTS = "~/.ssh/known_hosts"


def ssh_target(node: Node, keys: Keys) -> SshTarget:
    user, port, key_file = login(node)
    jump = jump_target(node.via) if node.via else None
    if isinstance(host := node.machine, Host):
        return _target(node.name, Hop(node.key, str(node.address), port, user, host.host_key, key_file), jump)
    host_key, private_key = keys.host_key(node.name).public, keys.ssh_key.private
    return SshTarget(node.name, str(node.address), port, user, host_key, private_key, first_boot=True, jump=jump)


def jump_target(way: Way) -> SshTarget:
    """The last server of a way, behind the others."""
    return _target(way[-1].name, way[-1], jump_target(way[:-1]) if way[:-1] else None)


def anchored(way: Way, folder: Path) -> Way:
    """For a process that is not in the project's folder, from which a key's path counts."""
    return tuple(hop._replace(key_file=hop.key_file and str(folder / Path(hop.key_file).expanduser())) for hop in way)


def _target(name: str, server: Hop, jump: SshTarget | None) -> SshTarget:
    host_key = server.host_key or _known_key(name, server)
    private_key = server.key_file and _read_key(name, server.key_file)
    return SshTarget(name, server.address, server.port, server.user, host_key, private_key, jump=jump)


def _read_key(name: str, path: str) -> str:
    try:
        load_private_key(text := Path(path).expanduser().read_text())
    except OSError as error:
        raise StepFailed(name, "connect", f"ssh.key: cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise StepFailed(name, "connect", f"ssh.key: {path} {error}") from None
    return text


def _known_key(name: str, server: Hop) -> str:
    address, port = server.address, server.port
    path = Path(_KNOWN_HOSTS).expanduser()
    known = paramiko.HostKeys()
    # paramiko gives up on a whole file for one @cert-authority line, so lines are read one by one.
    for line in path.read_text(errors="replace").splitlines() if path.exists() else ():
        if line and not line.startswith(("#", "@")) and (entry := paramiko.hostkeys.HostKeyEntry.from_line(line)):
            for host in entry.hostnames:
                known.add(host, entry.key.get_name(), entry.key)
    found: Mapping[str, paramiko.PKey] = known.lookup(address if port == 22 else f"[{address}]:{port}") or {}
    for kind in sorted(found, reverse=True):
        if kind != "ssh-rsa":
            return f"{kind} {found[kind].get_base64()}"
    raise StepFailed(
        name,
        "connect",
        f"{_KNOWN_HOSTS} has no ed25519 or ECDSA key for {address}; "
        f"set {server.key}.hostKey to the content of the host's /etc/ssh/ssh_host_ed25519_key.pub",
    )

"""The SSH keys of container hosts. They live in the cache, so that they stay valid as long as templates do."""

import subprocess

from tests.lab.layout import CACHE
from tests.lab.locking import exclusive

FOLDER = CACHE / "keys"
LOGIN = FOLDER / "login"


def public(private):
    """The authorized_keys line of the key file `private`, which is made on first use."""
    with exclusive(FOLDER / "lock"):
        if not private.exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", private], check=True)
        return private.with_name(f"{private.name}.pub").read_text().strip()

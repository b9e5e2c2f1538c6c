"""Where the lab keeps its files, and the addresses inside its site."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
CHECKOUT = SOURCE.parent.parent

HOME = Path(os.environ.get("KUBEHATCH_LAB") or "/var/tmp/kubehatch-lab").resolve()
CACHE = HOME / "cache"
STATE = HOME / "site"

SERVER = "192.0.2.1"
MIRROR_PORT = 8080
REGISTRY_PORT = 5000
HOST_NETWORK = "10.214.0"


class LabError(Exception):
    """A failure that its message explains without a traceback."""

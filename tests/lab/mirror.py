"""The site's download mirror, as a test sees it. Its paths are /UPSTREAM-HOST/UPSTREAM-PATH."""

import contextlib
import re
from urllib.parse import quote

from tests.lab.layout import MIRROR_PORT, REGISTRY_PORT, SERVER, STATE

URL = f"http://{SERVER}:{MIRROR_PORT}"
REGISTRY_URL = f"http://{SERVER}:{REGISTRY_PORT}"
IMAGE_PATH = "/cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2"

LOG = STATE / "mirror-requests.log"


def requests():
    """The paths asked for since the site started, in order."""
    return LOG.read_text().splitlines() if LOG.exists() else []


def registry_requests():
    """The same for the registry."""
    return re.findall(r'"(?:GET|HEAD) (/v2/[^ ?]+)', (STATE / "registry.log").read_text())


@contextlib.contextmanager
def broken(path, content=None):
    """Serve the bytes `content` at `path` for a while, or answer 404 if there are none."""
    stand_in = override(path)
    stand_in.parent.mkdir(exist_ok=True)
    if content is None:
        # The server answers 404 for a folder.
        stand_in.mkdir()
    else:
        stand_in.write_bytes(content)
    try:
        yield
    finally:
        stand_in.rmdir() if content is None else stand_in.unlink()


def override(path):
    return STATE / "mirror-overrides" / quote("/" + path.lstrip("/"), safe="")

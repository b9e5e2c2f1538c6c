"""The lab's kubernetes plugin. It takes minutes to compile, so only slow tests use it.

The site reaches no Go module, so `make test-live` builds it beforehand.
"""

import os
import shutil

from tests.lab import golang
from tests.lab.layout import SOURCE, LabError

_PROGRAM = "pulumi-resource-kubernetes"
PLUGIN = golang.compiled("kubernetes-plugin", SOURCE / "plugins" / "kubernetes", _PROGRAM, golang.QUICKLY)


def offer(environment):
    """Puts it last on the PATH, so that one in KUBEHATCH_PLUGINS wins."""
    environment["PATH"] += f"{os.pathsep}{PLUGIN.path}"
    if not shutil.which(_PROGRAM, path=environment["PATH"]):
        raise LabError("the kubernetes plugin is not built: run `python -m tests.lab.kubernetes_plugin` as root")


if __name__ == "__main__":
    os.umask(0o022)
    PLUGIN.build()

"""Other projects' charts, which this repository does not hold. KUBEHATCH_CHARTS names a folder of them.

It has each chart's source at the pinned version, in a folder named after its release, and `local-path-storage.yaml`.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from kubehatch.render.manifests import objects_in

FOLDER = Path(os.environ.get("KUBEHATCH_CHARTS", ""))
needed = pytest.mark.skipif(
    not (os.environ.get("KUBEHATCH_CHARTS") and shutil.which("helm")), reason="needs KUBEHATCH_CHARTS and helm"
)


def render(name, chart, version="1.34.3"):
    """The objects that Helm would install, less the hooks."""
    command = ["helm", "template", name, FOLDER / name, "--namespace", chart.namespace, "--values=-", "--no-hooks"]
    done = subprocess.run(
        [*command, "--kube-version", version], input=json.dumps(chart.values), capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return objects_in(done.stdout)

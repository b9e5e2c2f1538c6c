"""kubehatch as others get it: from a wheel or a Git address, in a virtualenv of its own, beside their own code."""

import json
import os
import shutil
import site
import subprocess
import sys

import pytest

from tests.lab import settings
from tests.lab.layout import CHECKOUT

PROGRAM = """\
import os, sys
from pathlib import Path

import components, kubehatch
from kubehatch.automation import ClusterStack
from kubehatch.spec import read_stack_file

assert components.OWN and kubehatch.__file__.startswith(sys.prefix)
stack = ClusterStack.create("dev", read_stack_file(Path(os.environ["CLUSTER_SETTINGS"]).read_bytes()), ".", backend="file://.")
stack.up()
print([(node.name, node.ready) for node in stack.status().nodes])
stack.destroy()
"""
# The lab reaches no package index, so what kubehatch needs is borrowed from the virtualenv that runs the tests.
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy := tmp_path / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy)
    for command in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m."]):
        run("git", *command, cwd=tmp_path / "repository")
    return tmp_path / "repository"


@pytest.fixture
def python(tmp_path):
    """Runs the new virtualenv's Python in a folder that has a `components` package."""
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(site.getsitepackages()[0])
    (tmp_path / "work" / "components").mkdir(parents=True)
    (tmp_path / "work" / "components" / "__init__.py").write_text("OWN = True\n")
    own = {"CLUSTER_SETTINGS": str(tmp_path / "settings.yaml"), "PULUMI_HOME": str(tmp_path / "home")}
    environment = os.environ | own | {"PULUMI_CONFIG_PASSPHRASE": "lab"}
    return lambda *argv: run(tmp_path / "venv" / "bin" / "python", *argv, cwd=tmp_path / "work", env=environment)


@pytest.fixture(autouse=True)
def _one_host(fleet, tmp_path):
    (tmp_path / "settings.yaml").write_text(json.dumps({"config": settings.for_containers(fleet.control_planes(1))}))


@pytest.mark.slow
def test_the_wheel_builds_a_cluster_through_the_automation_api(repository, python, tmp_path):
    python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
    python("-m", "pip", "install", *OFFLINE, "--ignore-installed", *tmp_path.glob("*.whl"))
    shutil.rmtree(repository)
    assert python("-c", PROGRAM) == "[('controller-01', True)]\n"


@pytest.mark.slow
def test_an_install_from_git_runs_the_example_of_a_throwaway_cluster(repository, python, tmp_path):
    python("-m", "pip", "install", *OFFLINE, "--ignore-installed", f"git+{repository.as_uri()}")
    shutil.copytree(repository / "examples" / "pytest", tmp_path / "work", dirs_exist_ok=True)
    shutil.rmtree(repository)
    assert python("-c", "import kubehatch; print(kubehatch.__file__)").startswith(str(tmp_path / "venv"))
    assert "1 passed" in python("-m", "pytest", "--basetemp", tmp_path / "inner")

"""A throwaway cluster for a test session. Its state lives and dies with pytest's temporary folder."""

import os
import secrets
from pathlib import Path

import pytest

from kubehatch.automation import ClusterStack
from kubehatch.spec import read_stack_file


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """One control plane and one worker, or what the stack file in CLUSTER_SETTINGS declares."""
    file = os.environ.get("CLUSTER_SETTINGS")
    folder = tmp_path_factory.mktemp("cluster")
    stack = ClusterStack.create(
        "test",
        read_stack_file(Path(file).read_bytes()) if file else {},
        folder,
        backend=folder.as_uri(),
        env={"PULUMI_CONFIG_PASSPHRASE": secrets.token_urlsafe()},
    )
    try:
        yield stack.up()
    finally:
        stack.destroy()

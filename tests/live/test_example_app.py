"""examples/app: `Cluster` inside a user's own Pulumi program, with an application on it."""

import shutil

import pytest
import urllib3

from tests.lab import kubernetes_plugin, settings
from tests.lab.layout import CHECKOUT
from tests.live import probes

pytestmark = pytest.mark.slow


def test_one_up_makes_the_cluster_and_the_application_and_one_destroy_ends_both(fleet, new_stack):
    (host,) = fleet.control_planes(1)
    stack = new_stack(settings.for_containers([host]))
    kubernetes_plugin.offer(stack.environment)
    shutil.copy(CHECKOUT / "examples" / "app" / "__main__.py", stack.folder)
    stack.pulumi("config", "set", "app:image", probes.BUSYBOX)

    assert "kubernetes:apps/v1:Deployment" in stack.pulumi("preview")
    print(stack.pulumi("up", "--yes", "--skip-preview"))
    with probes.Reader(url := stack.outputs()["url"]) as reader:
        reader.await_successes(1, seconds=10)
    assert urllib3.request("GET", url).data == b"hello\n"
    stack.expect_no_changes()

    stack.destroy()
    assert not host.run("find", "/etc/kubernetes", "-name", "*.conf")

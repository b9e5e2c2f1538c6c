"""Eight Windows nodes in one `up`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab import settings
from tests.lab.waiting import until
from tests.lab.windows import hosts

pytestmark = pytest.mark.slow


@pytest.fixture
def eight():
    with hosts.running(8) as made:
        yield made


def test_eight_nodes_prepare_at_once(fleet, new_stack, eight):
    stack = new_stack(settings.for_containers(fleet.control_planes(1)) | {"workers": {"win": hosts.pool(eight)}})
    # Eight PowerShells share two cores.
    stack.configure(timeouts={"join": "10m"})
    # No host gets past its first feature until all eight are there, which nodes that take turns never would be.
    for host in eight:
        host.fault("hold")
    with ThreadPoolExecutor() as pool:
        up = pool.submit(stack.up, "--skip-preview")
        try:
            until(
                lambda: up.done() or all("dism /Enable-Feature Containers" in host.events() for host in eight),
                "all eight",
                240,
            )
        finally:
            for host in eight:
                host.run("rm", "/lab/faults/hold")
        up.result()
    assert stack.ready_nodes() == {"controller-01", *(host.name for host in eight)}

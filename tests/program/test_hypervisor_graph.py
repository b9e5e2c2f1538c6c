"""Several hypervisors behind a bastion: who waits for whom, and what each is handed."""

from unittest import mock

import pytest

from tests.program.engine import in_the_clear, revealed, run_program
from tests.unit.plans import HOST_KEY

SITE = {
    "hypervisors": {name: {"address": f"192.168.1.{n}", "hostKey": HOST_KEY} for n, name in enumerate("ab", start=1)},
    "bastion": {"address": "gate.example", "hostKey": HOST_KEY},
    "workers": {"compute": {"hypervisors": ["b"]}},
}


@pytest.fixture(scope="module")
def run():
    return run_program(SITE)


def test_no_disk_is_made_before_every_hypervisor_is_checked_and_the_vxlan_carries_frames(run):
    before = run.waits_for("compute-01-seed")
    assert {"tunnel", "a", "b", "a-wiring", "b-wiring", "vxlan"} <= before
    assert len([urn for urn in run["compute-01-seed"].request.dependencies if "kubehatch:Hypervisor::" in urn]) == 2


def test_the_second_hypervisor_waits_for_the_first_ones_download(run):
    first, second = (r for r in run.by_urn.values() if r.request.type.endswith(":ImageFile"))
    assert first.request.name != second.request.name
    assert any(urn.endswith(first.request.name) for urn in second.request.dependencies)


def test_a_preparation_finds_its_hypervisor_at_a_port_of_the_tunnel(run):
    proxy = revealed(run["compute-01-prepare"].inputs)["connection"]["proxy"]
    assert (proxy["host"], proxy["hostKey"]) == ("127.0.0.1", HOST_KEY)
    assert revealed(run["tunnel"].inputs)["segment"][str(int(proxy["port"]))].endswith('"192.168.1.2", 22]')


def test_the_way_to_a_hypervisor_is_in_no_plain_state_of_its_own(run):
    for name in ("tunnel", "a-wiring", "a-sweep", "vxlan"):
        assert "gate.example" not in str(in_the_clear(run[name].inputs))


def test_one_local_hypervisor_needs_none_of_it():
    types = [resource.request.type for resource in run_program({}).by_urn.values()]
    assert not [kind for kind in types if kind.endswith(("Tunnel", "Wiring", "Vxlan"))]


def test_a_hypervisor_that_would_lose_its_last_vm_still_refuses_the_move(run):
    emptied = run_program(SITE | {"controlPlane": {"hypervisors": ["b"]}})
    [(urn, check)] = (item for item in emptied.by_urn.items() if item[0].endswith("kubehatch:Hypervisor::c-a"))
    assert urn in emptied["controller-01-seed"].request.dependencies
    with mock.patch("kubehatch.machines.preflight.missing_tools", list):
        [failure] = check.provider.check(revealed(run.by_urn[urn].inputs), revealed(check.inputs)).failures
    assert "controller-01: would move from a to b" in failure.reason

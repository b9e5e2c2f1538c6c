"""Certificates that are valid for two minutes."""

from datetime import UTC, datetime

import pytest

from tests.lab import settings
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow
TIMER = "kubehatch-job@renew.timer"


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), certificates={"validity": "2m"}))
    stack.up()
    return stack


def test_certificates_renew_before_they_expire_with_nobody_watching(stack, fleet):
    host = fleet["controller-01"]
    first = probes.served_certificate(host)
    until(lambda: probes.served_certificate(host).serial_number != first.serial_number, "a new serial", seconds=120)
    assert datetime.now(UTC) < first.not_valid_after_utc
    stack.up()
    until(lambda: datetime.now(UTC) > first.not_valid_after_utc, "the first certificate to expire", seconds=120)
    probes.require_dns_from_a_pod(stack, "renewed")
    probes.run(stack, *probes.web("scheduled"))


def test_plain_up_recovers_a_cluster_whose_certificates_have_expired(stack, fleet):
    host = fleet["controller-01"]
    host.run("systemctl", "stop", TIMER)
    until(lambda: datetime.now(UTC) > probes.served_certificate(host).not_valid_after_utc, "expiry", seconds=150)
    expired = probes.served_certificate(host)
    assert "expired" in stack.kubectl("get", "nodes", fails=True)
    stack.up()
    assert probes.served_certificate(host).serial_number != expired.serial_number
    probes.run(stack, *probes.web("recovered"))

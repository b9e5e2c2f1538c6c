"""Certificates that are valid for two minutes, the kubelets' too."""

from datetime import UTC, datetime

import pytest
from cryptography import x509

from tests.lab import settings
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(1)))
    stack.up(certificates={"validity": "2m"}, extraArgs={"controllerManager": {"cluster-signing-duration": "2m"}})
    return stack


def stored(host, path="/etc/kubernetes/pki/apiserver.crt"):
    return x509.load_pem_x509_certificate(host.run("openssl", "x509", "-in", path).encode())


def test_certificates_renew_before_they_expire_with_nobody_watching(stack, fleet):
    host = fleet["controller-01"]
    first = probes.served_certificate(host)
    until(lambda: stored(host) != first, "a renewal", seconds=120)
    assert datetime.now(UTC) < first.not_valid_after_utc
    stack.up()
    assert probes.served_certificate(host) == stored(host)
    assert stack.ready_nodes() == {"controller-01", "compute-01"}


def test_plain_up_recovers_a_cluster_that_was_off_until_every_certificate_had_expired(stack, fleet):
    controller, worker = fleet["controller-01"], fleet["compute-01"]
    controller.run("systemctl", "mask", "--now", "kubehatch-job@renew.timer")
    kubelets = [stored(host, "/var/lib/kubelet/pki/kubelet-client-current.pem") for host in (controller, worker)]
    expired = stored(controller)
    controller.kill()
    worker.kill()
    last = max(certificate.not_valid_after_utc for certificate in (expired, *kubelets))
    until(lambda: datetime.now(UTC) > last, "every certificate to expire", seconds=150)
    controller.start()
    worker.start()

    output = stack.up()

    assert "compute-01: its kubelet's certificate has expired" in output
    assert probes.served_certificate(controller).serial_number != expired.serial_number
    probes.run(stack, *probes.web(node="compute-01"))

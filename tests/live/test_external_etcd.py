"""etcd on three nodes of its own, and an etcd that the user already runs."""

import pytest

from tests.lab import settings
from tests.live import probes

pytestmark = pytest.mark.slow
MEMBERS = ["etcd-01", "etcd-02", "etcd-03"]


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    stack = new_stack(settings.for_containers(fleet.control_planes(1), etcd=fleet.etcd(3)))
    stack.up(extraArgs={"etcd": {"quota-backend-bytes": "3000000000"}})
    return stack


def test_three_members_serve_a_control_plane_that_runs_no_etcd(stack, fleet):
    assert probes.etcd_voters(fleet["etcd-02"]) == MEMBERS
    assert stack.ready_nodes() == {"controller-01"}
    assert fleet["controller-01"].run("pgrep", "--exact", "etcd", check=False) == ""
    for host in fleet.etcd(3):
        assert "--quota-backend-bytes=3000000000" in probes.arguments_of(host, "etcd")
    stack.expect_no_changes("--refresh")


def test_the_cluster_survives_the_loss_of_a_member(stack, fleet):
    with probes.Writer(stack) as writer:
        writer.await_successes(10)
        fleet["etcd-01"].kill()
        writer.await_successes(20)
    assert writer.lost() == set()


def test_a_wiped_member_is_brought_back_by_a_refresh(stack, fleet):
    fleet["etcd-01"].wipe()
    stack.up("--refresh")
    assert probes.etcd_voters(fleet["etcd-01"]) == MEMBERS
    stack.expect_no_changes("--refresh")


def test_a_member_is_exchanged_for_another_while_etcds_flags_change(stack, fleet):
    new = settings.pool(fleet.etcd(4)[3:])["hosts"]
    stack.up(etcd={"hosts": new | {"etcd-02": None}}, extraArgs={"etcd": {"quota-backend-bytes": "3100000000"}})
    assert probes.etcd_voters(fleet["etcd-04"]) == ["etcd-01", "etcd-03", "etcd-04"]
    assert "--quota-backend-bytes=3100000000" in probes.arguments_of(fleet["etcd-03"], "etcd")
    assert fleet["etcd-02"].run("pgrep", "--exact", "etcd", check=False) == ""
    [servers] = [
        flag for flag in probes.arguments_of(fleet["controller-01"], "kube-apiserver") if "etcd-servers" in flag
    ]
    assert fleet["etcd-04"].address in servers
    assert fleet["etcd-02"].address not in servers


def test_a_cluster_runs_on_the_users_own_etcd_and_load_balancer(stack, fleet, new_stack):
    def pem(name):
        return fleet["etcd-03"].run("cat", f"/etc/kubernetes/pki/etcd/{name}")

    existing = {"endpoints": [f"https://{fleet['etcd-03'].address}:2379"], "caCertificate": pem("ca.crt")}
    existing |= {"certificate": pem("healthcheck-client.crt"), "key": pem("healthcheck-client.key")}
    # One live cluster at a time: from here on the first stack is only an etcd.
    first_uid = probes.cluster_uid(stack)
    fleet["controller-01"].kill()
    guest = new_stack(settings.for_containers(fleet.control_planes(2)[1:]))
    guest.configure(endpoint={"loadBalancer": f"{fleet['etcd-03'].address}:7443"})
    balancer = ["/usr/lib/systemd/systemd-socket-proxyd", f"{fleet['controller-02'].address}:6443"]
    fleet["etcd-03"].run("systemd-run", "--socket-property=ListenStream=7443", *balancer)
    guest.configure(versions={"etcd": None})
    guest.up(etcd={"existing": existing}, extraArgs={"apiServer": {"etcd-prefix": "/guest"}})
    assert guest.ready_nodes() == {"controller-02"}
    assert probes.cluster_uid(guest) != first_uid
    assert guest.outputs()["endpoint"] == f"https://{fleet['etcd-03'].address}:7443"
    assert not probes.holds(fleet["controller-02"], "10.214.0.10")
    assert "PRIVATE KEY" not in guest.pulumi("stack", "export")

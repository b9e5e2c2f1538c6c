"""The Windows steps in real PowerShell, over WinRM to a stand-in on this machine. The tests run in order."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kubehatch.operations import windows
from kubehatch.operations.live import LiveCluster
from kubehatch.operations.pki import Keys
from kubehatch.render import windows as documents
from kubehatch.spec import parse, resolve
from kubehatch.transport import StepFailed
from tests.lab.windows import drive
from tests.lab.windows.loopback import Loopback

MIRROR, PROXY_PASSWORD = "http://mirror.invalid", 'a "b" $(id)'
PROGRAM = b'#!/bin/sh\necho "ran ${0##*/} $*" >>lab/events\n'


class ProxiedMirror(SimpleHTTPRequestHandler):
    """A proxy with a password, which is the only way to MIRROR."""

    def do_GET(self):
        login = base64.b64encode(f"me:{PROXY_PASSWORD}".encode()).decode()
        if self.headers["Proxy-Authorization"] != f"Basic {login}":
            return self.send_error(407)
        self.path = self.path.removeprefix(MIRROR)
        return super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(ProxiedMirror, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.file = lambda url: folder / url.removeprefix(f"{MIRROR}/")
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Loopback(tmp_path_factory.mktemp("drive"), address="10.213.0.40") as running:
        yield running


@pytest.fixture(scope="module")
def cluster(mirror, host):
    login = {"password": drive.PASSWORD, "caCertificate": drive.authority().certificate}
    settings = {
        "workers": {"win": {"os": "windows", "hosts": {"win-01": {"address": "10.213.0.40", "winrm": login}}}},
        "network": {"cidr": "10.213.0.0/26"},
        "mirrors": {"files": MIRROR, "registries": {"registry.example:5000": MIRROR}},
        "proxy": {"url": mirror.url, "username": "me", "password": PROXY_PASSWORD},
    }
    plan = resolve(parse(settings))
    for download in documents.downloads_of(plan).values():
        (file := mirror.file(download.url)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(
            PROGRAM if file.suffix == ".exe" else archive("bin/containerd.exe", "bin/ctr.exe", "win-bridge.exe")
        )
        name = "" if file.suffix == ".exe" else f"  {file.name}\r\n"
        mirror.file(download.checksum_url).write_text(hashlib.sha256(file.read_bytes()).hexdigest() + name)
    with LiveCluster(plan, Keys.generate("ECDSA-P256")) as live:
        live._connections["win-01"] = host.connect()
        live.node = plan.by_name["win-01"]
        yield live


def archive(*names):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(PROGRAM), 0o755
            tar.addfile(member, io.BytesIO(PROGRAM))
    return content.getvalue()


def start_network(cluster):
    cluster.run(cluster.node, replace(windows.pod_network(cluster.plan, cluster.node, cluster.keys), deadline=60))


def test_a_missing_download_names_its_url(cluster, mirror):
    url = documents.downloads_of(cluster.plan)["kubeadm"].url
    mirror.file(url).unlink()
    with pytest.raises(StepFailed, match=f"win-01: prepare: cannot download {url} .*404"):
        windows.prepare(cluster, cluster.node, "")
    mirror.file(url).write_bytes(PROGRAM)


def test_an_older_windows_is_refused(cluster, host):
    (edition := host.drive / "lab/edition.json").write_text('{"Caption": "Server 2019", "BuildNumber": "17763"}')
    with pytest.raises(StepFailed, match="this host runs Server 2019; only Windows Server 2022 and later"):
        windows.prepare(cluster, cluster.node, "")
    edition.unlink()


def test_a_wrong_checksum_names_node_step_and_url_before_any_feature_is_enabled(cluster, mirror, host):
    url = documents.downloads_of(cluster.plan)["kubelet"].url
    mirror.file(url).write_bytes(b"tampered")
    with pytest.raises(StepFailed, match=f"win-01: prepare: wrong checksum for {url}"):
        windows.prepare(cluster, cluster.node, "")
    mirror.file(url).write_bytes(PROGRAM)
    assert not host.state("features")


def test_preparation_restarts_windows_once_and_then_starts_containerd(cluster, host):
    """DISM, not the Hyper-V role: https://github.com/kubernetes-sigs/sig-windows-tools/issues/296"""
    windows.prepare(cluster, cluster.node, "")
    assert [event for event in host.events() if event.startswith(("boot", "dism", "start"))] == [
        "boot",
        "dism /Enable-Feature Containers",
        "dism /Enable-Feature Microsoft-Hyper-V",
        "dism /Disable-Feature Microsoft-Hyper-V-Online",
        "boot",
        "start containerd",
    ]
    assert host.state("service-containerd")["Restarts"]
    assert (host.drive / "opt/cni/bin/win-bridge.exe").exists()
    assert (host.drive / "etc/kubehatch/certs.d/registry.example_5000_/hosts.toml").exists()
    assert any(
        event.startswith("ran ctr.exe") and "pull" in event and "pause:3.10.2" in event for event in host.events()
    )


def test_the_sites_servers_replace_the_hosts_own_until_they_are_taken_away(cluster, host):
    site = cluster.plan.spec.network.model_copy(update={"dns_servers": ("10.0.0.53",), "time_servers": ("a", "b")})
    for plan in (replace(cluster.plan, spec=cluster.plan.spec.model_copy(update={"network": site})), cluster.plan):
        cluster.run(cluster.node, windows.preparation(plan, cluster.node, cluster.keys))
    assert [event for event in host.events() if event.startswith(("dns", "time"))] == [
        "dns Ethernet 10.0.0.53",
        "time MANUAL a b",
        "dns Ethernet 192.0.2.1",
        "time ALL time.windows.com",
    ]


def test_windows_update_is_told_not_to_install_and_the_kubelets_port_is_open(cluster, host):
    policy = host.drive / "lab/registry/SOFTWARE/Policies/Microsoft/Windows/WindowsUpdate/AU/AUOptions"
    assert policy.read_text() == "3"
    assert host.state("firewall-kubehatch-kubelet").items() >= {"LocalPort": ["10250"], "Profile": "Any"}.items()


def test_containerd_gets_the_proxy_in_a_key_that_users_cannot_read(cluster, host):
    key = host.drive / "lab/registry/SYSTEM/CurrentControlSet/Services/containerd/Environment"
    assert any(
        line.startswith("https_proxy=http://me:a%20%22b%22%20%24%28id%29@") for line in json.loads(key.read_text())
    )
    assert any(
        event.startswith(r"acl HKLM:\SYSTEM\CurrentControlSet\Services\containerd D:P") for event in host.events()
    )


def test_the_network_comes_up_although_hns_is_late_and_the_connection_drops(cluster, host):
    """https://github.com/flannel-io/flannel/issues/1066"""
    host.fault("hns-not-ready")
    start_network(cluster)
    (network,) = host.state("hns-networks")
    assert network["Subnets"] == [{"AddressPrefix": "10.244.160.0/22", "GatewayAddress": "10.244.160.1"}]
    assert [endpoint["IPAddress"] for endpoint in host.state("hns-endpoints")] == ["10.244.160.2"]
    routes = {file.name: file.read_text() for file in (host.drive / "lab/routes").iterdir()}
    assert len(routes) == 61 and routes["10.244.44.0_22"] == "10.213.0.11 12"
    assert {"forwarding vEthernet (Ethernet) Enabled", "forwarding vEthernet (cbr0) Enabled"} <= set(host.events())


def test_another_cluster_neither_takes_the_host_nor_resets_it(cluster, host):
    stranger = LiveCluster(cluster.plan, Keys.generate("ECDSA-P256"))
    with pytest.raises(StepFailed, match="belongs to another kubehatch cluster"):
        host.run(windows.preparation(cluster.plan, cluster.node, stranger.keys))
    host.run(stranger.step(cluster.node, "reset"))
    assert cluster.inspect(cluster.node).phase == "joining"


def test_a_reset_removes_the_network_and_frees_the_host(cluster, host):
    cluster.run(cluster.node, cluster.step(cluster.node, "reset"))
    assert host.state("hns-networks") == [] and not host.state("task-kubehatch-network")
    facts = cluster.inspect(cluster.node)
    assert facts.prepared and not facts.cluster

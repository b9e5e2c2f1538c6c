"""Downloads for Windows, in real PowerShell over WinRM to a stand-in on this machine, from a guarded mirror."""

import hashlib
import io
import json
import os
import tarfile
from datetime import timedelta
from ipaddress import IPv4Address

import pytest

from kubehatch.operations import windows
from kubehatch.operations.live import LiveCluster
from kubehatch.render import windows as documents
from kubehatch.transport import StepFailed
from tests.lab.windows import drive
from tests.lab.windows.loopback import Loopback
from tests.unit.plans import AWKWARD, keys, plan
from tests.unit.web import serving

pytestmark = pytest.mark.slow
PROGRAM = b'#!/bin/sh\necho "ran ${0##*/} $*" >>lab/events\nexit\n' + os.urandom(300_000)
"""Several of WinRM's envelopes long, and not text."""


def archive():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for name in ("bin/containerd.exe", "bin/ctr.exe", "win-bridge.exe"):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(PROGRAM), 0o755
            tar.addfile(member, io.BytesIO(PROGRAM))
    return content.getvalue()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    issued = keys().ca.issue("mirror", timedelta(days=1), serving=[IPv4Address("127.0.0.1")])
    (pem := tmp_path / "server.pem").write_text(issued.certificate + issued.key)
    with serving(pem) as server:
        yield server


def planned(mirror, cache, password=AWKWARD):
    login = {"password": drive.PASSWORD, "caCertificate": drive.authority().certificate}
    access = {"caCertificate": keys().ca.certificate, "username": "me", "password": password}
    return plan(
        workers={"win": {"os": "windows", "hosts": {"win-01": {"address": "10.213.0.40", "winrm": login}}}},
        downloads={"cache": cache},
        mirrors={
            "files": mirror.url,
            "registries": {"registry.k8s.io": mirror.url},
            "servers": {mirror.url.removeprefix("https://"): access},
        },
    )


def fill(mirror, of):
    for download in documents.downloads_of(of).values():
        content = PROGRAM if download.url.endswith(".exe") else archive()
        mirror.pages[download.url.removeprefix(mirror.url)] = content
        mirror.pages[download.checksum_url.removeprefix(mirror.url)] = hashlib.sha256(content).hexdigest().encode()
    config = {"digest": f"sha256:{hashlib.sha256(b'{}').hexdigest()}", "size": 2}
    mirror.pages[f"/v2/pause/blobs/{config['digest']}"] = b"{}"
    mirror.pages["/v2/pause/manifests/3.10.2"] = json.dumps({"config": config, "layers": []}).encode()
    wanted = of.spec.mirrors.server(mirror.url).authorization
    mirror.guard = lambda _, headers: None if headers["Authorization"] == wanted else (401, {})


def prepare(host, of):
    with LiveCluster(of, keys()) as cluster:
        cluster._connections["win-01"] = host.connect()
        windows.prepare(cluster, of.by_name["win-01"], "")


@pytest.mark.parametrize(("cache", "client", "verb"), [("all", "python", " import "), ("linux", "curl", " pull ")])
def test_windows_gets_its_programs_from_a_mirror_with_a_private_ca_and_a_login(mirror, tmp_path, cache, client, verb):
    fill(mirror, of := planned(mirror, cache))
    (folder := tmp_path / "drive").mkdir()
    with Loopback(folder, address="10.213.0.40") as host:
        with pytest.raises(StepFailed, match=r"win-01: prepare: cannot download https://127.* 401"):
            prepare(host, planned(mirror, cache, "wrong"))
        prepare(host, of)
    assert (folder / documents.program(of, "kubelet").removeprefix("C:/")).read_bytes() == PROGRAM
    assert all(headers["User-Agent"].startswith(client) for _, _, headers in mirror.requests)
    assert any(event.startswith("ran ctr.exe") and verb in event for event in host.events())
    assert not (folder / "etc/kubehatch/inbox").exists()

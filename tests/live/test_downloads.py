"""The ways by which programs, images and packages reach stock hosts."""

import json
import shutil
from collections import Counter

import pytest

from tests.lab import mirror, parts, servers, settings
from tests.lab.fleet import Fleet
from tests.lab.hosts import SSH_KEY, USER
from tests.lab.layout import MIRROR_PORT, REGISTRY_PORT, SERVER
from tests.live import probes

pytestmark = pytest.mark.slow
LOGIN, PROXY_LOGIN = ("robot$lab", "a \"b\" 'c' $(id) @:/é"), ("me", "through-the-wall")


@pytest.fixture
def stock():
    with Fleet(prepared=False) as hosts:
        yield hosts


def programs_asked_for(since):
    return Counter(path for path in mirror.requests()[since:] if not path.startswith("/apt/"))


def test_five_nodes_fetch_each_file_and_each_layer_from_the_origin_once_and_the_next_node_none(stock, new_stack):
    stack = new_stack(settings.for_containers(stock.control_planes(3), stock.workers(2)))
    files, blobs = len(mirror.requests()), len(mirror.registry_requests())
    stack.up("--skip-preview")

    asked = programs_asked_for(files)
    assert len(asked) == 12 and set(asked.values()) == {1}
    pulled = Counter(mirror.registry_requests()[blobs:])
    assert sum("/manifests/" in path for path in pulled) >= 7 and set(pulled.values()) == {1}
    assert len(stack.ready_nodes()) == 5
    assert not stock["compute-01"].run("find", "/var/cache/kubehatch", check=False)

    files, blobs = len(mirror.requests()), len(mirror.registry_requests())
    stack.up("--skip-preview", workers={"compute": settings.pool(stock.workers(3))})
    assert not programs_asked_for(files) and not mirror.registry_requests()[blobs:]
    assert "compute-03" in stack.ready_nodes()


def test_a_cluster_is_built_from_the_pack_alone(stock, new_stack):
    [host] = stock.control_planes(1)
    stack = new_stack(settings.for_containers([host], downloads={"pack": "site.pack", "images": [probes.BUSYBOX]}))
    # ssh finds its settings by the account, not by HOME.
    (stack.folder / "known_hosts").write_text(f"{host.address} {host.host_key}\n")
    (ssh := stack.folder / "ssh").write_text(
        f'#!/bin/sh\nexec {shutil.which("ssh")} -F none -i {SSH_KEY} -o UserKnownHostsFile=known_hosts "$@"\n'
    )
    ssh.chmod(0o755)
    stack.environment["PATH"] = f"{stack.folder}:{stack.environment['PATH']}"

    listed = json.loads(stack.run("kubehatch", "downloads", "list", "--json"))
    assert "--packages-from: is needed" in stack.run("kubehatch", "downloads", "pack", "site.pack", fails=True)
    stack.run("kubehatch", "downloads", "pack", "site.pack", "--packages-from", f"{USER}@{host.address}")
    assert not host.run("which", "keepalived", check=False)
    shutil.rmtree(stack.folder / "cache")

    with servers.refused(MIRROR_PORT, REGISTRY_PORT):
        stack.run("kubehatch", "up", "--yes")
        stack.save_kubeconfig()
        probes.require_dns_from_a_pod(stack, "client")
        images = host.run("ctr", "-n", "k8s.io", "images", "ls", "--quiet").split()
        assert {name for name in images if "sha256:" not in name} == {image["name"] for image in listed["images"]}
        assert len(listed["files"]) == len(host.run("ls", "/opt/kubehatch").split())
        refusal = stack.up("--skip-preview", fails=True, versions={"runc": "1.1.16"})
        assert "controller-01: prepare: site.pack does not hold file github.com/opencontainers/runc" in refusal


def test_a_cluster_is_built_through_a_proxy_from_servers_with_a_private_ca_and_a_login(stock, new_stack):
    access = {"caCertificate": servers.authority().certificate, "username": LOGIN[0], "password": LOGIN[1]}
    with (
        servers.guarded_mirror([parts.DOWNLOADS.path], 8443, LOGIN) as files,
        servers.registry(parts.REGISTRY.path, 5443, LOGIN) as registry,
        servers.proxy(3128, PROXY_LOGIN) as (proxy, log),
        servers.refused(MIRROR_PORT, 8443, 5443, only_to_hosts=True),
        servers.refused(REGISTRY_PORT),
    ):
        guarded = {f"{SERVER}:8443": access, f"{SERVER}:5443": access | {"password": "wrong"}}
        stack = new_stack(
            settings.for_containers(
                stock.control_planes(1),
                mirrors={
                    "files": files,
                    "registries": dict.fromkeys(settings.REGISTRIES, registry),
                    "servers": guarded,
                },
                proxy={"url": proxy, "username": PROXY_LOGIN[0], "password": PROXY_LOGIN[1]},
            )
        )
        assert "401 Unauthorized; check its login in mirrors.servers" in stack.up("--skip-preview", fails=True)
        stack.configure(mirrors={"servers": {f"{SERVER}:5443": access}})
        output = stack.run("kubehatch", "up", "--yes")
        assert "must download for itself" not in output
        assert all(f"CONNECT {SERVER}:{port}" in log.read_text() for port in (8443, 5443))

        # This worker downloads for itself, and then its containerd pulls an image for a pod.
        pool = {"compute": settings.pool(stock.workers(1))}
        output += (added := stack.up("--skip-preview", workers=pool, downloads={"cache": "none"}))
        assert f"downloading {files}/dl.k8s.io" in added and "pulling registry.k8s.io/kube-proxy" in added
        probes.require_dns_from_a_pod(stack, "client", "compute-01")
        assert "10.214.0.10:6443" not in log.read_text()

    for name in ("controller-01", "compute-01"):
        output += stock[name].run("journalctl", "--no-pager")
        holders = stock[name].run("grep", "-rlF", "-e", "$(id) @:/", "-e", PROXY_LOGIN[1], "/etc", "/var/log").split()
        assert set(stock[name].run("stat", "--format=%a", *holders).split()) == {"600"}
    output += stack.pulumi("stack", "export")
    assert "$(id) @:/" not in output and PROXY_LOGIN[1] not in output

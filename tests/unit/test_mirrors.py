"""The settings for mirrors, logins and packs, and what a node is told of them."""

import tomllib

import pytest

from kubehatch.render import containerd, downloads, windows
from kubehatch.spec.image_reference import Reference
from kubehatch.spec.keys import flatten
from tests.unit.plans import AWKWARD, OWN_ETCD, PEM, plan, problems

DIGEST = f"sha256:{'ab' * 32}"
ACCESS = {"caCertificate": PEM, "username": "me", "password": AWKWARD}
MIRRORS = {
    "files": "https://files.example",
    "registries": {"registry.k8s.io": "https://harbor.example:8443/k8s", "quay.io": "http://open.example"},
    "servers": {"harbor.example:8443": ACCESS, "docker.io": ACCESS},
}


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("busybox", "docker.io/library/busybox:latest"),
        ("team/app:v1.2", "docker.io/team/app:v1.2"),
        ("localhost/app:1", "localhost/app:1"),
        ("mirror:5000/a/b-c/d:1", "mirror:5000/a/b-c/d:1"),
        (f"quay.io/app:1@{DIGEST}", f"quay.io/app@{DIGEST}"),
    ],
)
def test_an_image_gets_the_name_under_which_containerd_looks_it_up(typed, name):
    assert str(Reference.parse(typed)) == name == str(Reference.parse(name))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"downloads": {"images": ["../app; id"]}}, "is not the name of a container image"),
        ({"downloads": {"pack": "a.pack", "cache": "none"}}, "remove `cache: none`"),
        ({"mirrors": {"servers": {"a.example": {"caCertificate": "./ca.crt"}}}}, "not a file's path"),
        ({"mirrors": {"servers": {"a.example": {"caCertificate": PEM + OWN_ETCD["key"]}}}}, "holds a private key"),
        ({"mirrors": {"servers": {"a.example": {"password": "x"}}}}, "both username and password"),
        ({"mirrors": {"servers": {"a.example": {}}}}, "needs a caCertificate"),
        ({"mirrors": {"servers": {"https://a.example": ACCESS}}}, "is not HOST or HOST:PORT"),
    ],
)
def test_a_bad_setting_is_refused(settings, cause):
    assert cause in problems(settings)[0].cause


@pytest.mark.parametrize(
    ("url", "known"),
    [
        ("https://harbor.example:8443/a", True),
        ("https://harbor.example/a", False),
        ("https://harbor.example.org:8443", False),
        ("https://registry-1.docker.io:443/v2", True),
    ],
)
def test_a_login_is_for_one_host_and_port(url, known):
    assert bool(plan(mirrors=MIRRORS).spec.mirrors.server(url)) == known


def test_containerd_gets_each_servers_ca_and_login_and_no_other_server_does():
    planned = plan(mirrors=MIRRORS)
    files = containerd.registry_files(planned)
    [host] = tomllib.loads(files["registry.k8s.io", "hosts.toml"])["host"].values()
    assert files["registry.k8s.io", host["ca"]] == PEM and host["header"]["Authorization"].startswith("Basic ")
    assert "Authorization" not in files["quay.io", "hosts.toml"] and not downloads.node_values(planned)
    on_windows = windows.containerd_files(planned)
    assert on_windows["C:/etc/kubehatch/certs.d/harbor.example_8443_/ca.crt"] == PEM
    for text in (containerd.configuration(planned), on_windows["C:/etc/kubehatch/containerd.toml"]):
        logins = tomllib.loads(text)["plugins"]["io.containerd.cri.v1.images"]["registry"]["configs"]
        login = {"auth": {"username": "me", "password": AWKWARD}}
        assert logins == {"harbor.example:8443": login, "registry-1.docker.io": login}
    assert flatten(planned.spec)['mirrors.servers["docker.io"].password'].secret


def test_a_mirror_in_a_range_that_skips_the_proxy_is_named_for_programs_that_read_no_range():
    mirrors = {"files": "http://10.213.0.5", "registries": {"a.io": "http://10.9.0.1:5000", "b.io": "http://10.8.0.1"}}
    planned = plan(mirrors=mirrors, proxy={"url": "http://proxy", "noProxy": ["10.9.0.0/16"]})
    direct = set(downloads.proxy_environment(planned)["no_proxy"].split(","))
    assert {"10.213.0.5", "10.9.0.1"} <= direct and "10.8.0.1" not in direct

"""Files and images on their way into the cache and a pack, from servers on loopback."""

import base64
import hashlib
import json
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from ipaddress import IPv4Address

import pytest

from kubehatch.operations import delivery, linux, supply
from kubehatch.operations.supply import Supply
from kubehatch.render import downloads
from kubehatch.transport import StepFailed, pack
from kubehatch.transport.web import DownloadFailed, NoAnswer
from tests.unit.plans import AWKWARD, keys, plan
from tests.unit.web import serving

URL, CONTENT = "https://publisher.invalid/tool", b"the tool"
LOGIN = {"username": "me", "password": AWKWARD}
BASIC = f"Basic {base64.b64encode(f'me:{AWKWARD}'.encode()).decode()}"
IMAGE = "registry.invalid/team/app:1"


def sha256(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def stock(server):
    """A file with its checksum, and an image with a build for each of three platforms."""
    server.pages |= {"/publisher.invalid/tool": CONTENT, "/publisher.invalid/tool.sha256": sha256(CONTENT)[7:].encode()}

    def put(kind, content, **more):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        server.pages[f"/v2/team/app/{kind}/{sha256(data)}"] = data
        return {"digest": sha256(data), "size": len(data), **more}

    def build(name, **platform):
        manifest = {"config": put("blobs", platform), "layers": [put("blobs", name.encode())]}
        return put("manifests", manifest, platform=platform)

    builds = [
        build("for arm", os="linux", architecture="arm64"),
        build("for linux", os="linux", architecture="amd64"),
        build("for 2022", os="windows", architecture="amd64", **{"os.version": "10.0.20348.1"}),
    ]
    server.index = put("manifests", {"mediaType": "application/vnd.oci.image.index.v1+json", "manifests": builds})
    server.pages["/v2/team/app/manifests/1"] = server.pages[f"/v2/team/app/manifests/{server.index['digest']}"]
    return server


@pytest.fixture
def site():
    with serving() as server:
        yield stock(server)


def planned(site, access=None, **settings):
    mirrors = {"files": site.url, "registries": {"registry.invalid": site.url}}
    return plan(settings, mirrors=mirrors | {"servers": {site.url.partition("//")[2]: access} if access else {}})


def next_process():
    supply._cache_in.cache_clear()


def contents(stored):
    with tarfile.open(stored.path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def test_many_nodes_and_a_later_run_share_one_download(site):
    def get(_):
        return Supply(planned(site)).file(URL, f"{URL}.sha256").path.read_bytes()

    with ThreadPoolExecutor(5) as pool:
        assert set(pool.map(get, range(5))) == {CONTENT}
    next_process()
    assert get(0) == CONTENT and len(site.requests) == 2


def test_a_file_that_changed_in_the_cache_is_fetched_again(site):
    Supply(planned(site)).file(URL, sha256(CONTENT)).path.write_bytes(b"rot")
    next_process()
    assert Supply(planned(site)).file(URL, sha256(CONTENT)).path.read_bytes() == CONTENT


def test_one_mirror_never_answers_for_another_and_a_file_with_no_checksum_is_not_kept(site):
    with serving() as other:
        other.pages["/publisher.invalid/tool"] = b"another"
        assert [Supply(planned(at)).file(URL, None).path.read_bytes() for at in (site, other)] == [CONTENT, b"another"]
    next_process()
    site.pages["/publisher.invalid/tool"] = b"newer"
    assert Supply(planned(site)).file(URL, None).path.read_bytes() == b"newer"


@pytest.mark.parametrize(("platform", "layer"), [("linux", b"for linux"), ("10.0.20348", b"for 2022")])
def test_an_image_keeps_its_name_and_its_digest_and_only_one_platforms_layers(site, platform, layer):
    found = contents(Supply(planned(site)).image(IMAGE, platform))
    [top] = json.loads(found["index.json"])["manifests"]
    assert (top["digest"], top["annotations"]) == (site.index["digest"], {"io.containerd.image.name": IMAGE})
    assert [content for content in found.values() if content.startswith(b"for ")] == [layer]
    assert all(name.endswith(sha256(data)[7:]) for name, data in found.items() if name.startswith("blobs/"))


@pytest.mark.parametrize(
    ("pages", "reference", "platform", "cause"),
    [
        ({}, "registry.invalid/team/app:2", "linux", "manifests/2.*: 404"),
        ({}, IMAGE, "10.0.26100", "no build for this node's system"),
        ({f"blobs/{sha256(b'for linux')}": b"for evils"}, IMAGE, "linux", "wrong checksum for http"),
        ({f"blobs/{sha256(b'for linux')}": None}, IMAGE, "linux", "blobs/sha256.*: 404"),
        ({f"manifests/{sha256(b'')}": b"{}"}, f"{IMAGE}@{sha256(b'')}", "linux", "wrong checksum for http"),
        ({"manifests/1": b"<html>"}, IMAGE, "linux", "does not answer as a registry does"),
    ],
    ids=["no tag", "no platform", "altered layer", "no layer", "altered manifest", "no registry"],
)
def test_a_bad_image_is_named_and_not_kept(site, tmp_path, pages, reference, platform, cause):
    site.pages |= {f"/v2/team/app/{path}": content for path, content in pages.items()}
    with pytest.raises(DownloadFailed, match=f"cannot pull {reference}: .*{cause}"):
        Supply(planned(site)).image(reference, platform)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_password_is_exchanged_for_a_token_and_neither_follows_a_redirect(site):
    layer = f"/v2/team/app/blobs/{sha256(b'for linux')}"
    with serving() as storage:
        storage.pages["/layer"], site.pages["/token"] = b"for linux", b'{"token": "ticket"}'

        def guard(path, headers):
            if headers["Authorization"] != (BASIC if path == "/token" else "Bearer ticket"):
                return 401, {"WWW-Authenticate": f'Bearer realm="{site.url}/token",service="lab"'}
            return (307, {"Location": f"{storage.url}/layer"}) if path == layer else None

        site.guard = guard
        with pytest.raises(DownloadFailed, match=r"/token: 401 .*check its login in mirrors\.servers"):
            Supply(planned(site)).image(IMAGE)
        assert b"for linux" in contents(Supply(planned(site, LOGIN)).image(IMAGE)).values()
    assert [headers["Authorization"] for _, _, headers in storage.requests] == [None]


def test_a_private_ca_is_trusted_only_where_it_is_named(tmp_path):
    issued = keys().ca.issue("mirror", timedelta(days=1), serving=[IPv4Address("127.0.0.1")])
    (pem := tmp_path / "server.pem").write_text(issued.certificate + issued.key)
    with serving(pem) as site:
        stock(site).guard = lambda _, headers: None if headers["Authorization"] == BASIC else (401, {})
        access = LOGIN | {"caCertificate": keys().ca.certificate}
        with pytest.raises(NoAnswer, match="unable to get local issuer certificate"):
            Supply(plan(mirrors={"files": site.url, "servers": {"127.0.0.1:1": access}})).file(URL, sha256(CONTENT))
        assert Supply(planned(site, access)).file(URL, sha256(CONTENT)).path.read_bytes() == CONTENT


@pytest.fixture
def packed(site, tmp_path):
    outside = Supply(planned(site))
    outside.file(URL, f"{URL}.sha256"), outside.image(IMAGE)
    pack.write(path := tmp_path / "site.pack", outside.served)
    site.requests.clear()
    return path


def test_a_pack_serves_by_the_publishers_names_and_asks_no_server(site, packed):
    inside = Supply(planned(site, downloads={"pack": str(packed)}))
    assert inside.file(URL, f"{URL}.sha256").path.read_bytes() == CONTENT
    assert b"for linux" in contents(Supply(plan(downloads={"pack": str(packed)})).image(IMAGE)).values()
    with pytest.raises(DownloadFailed, match=r"site\.pack does not hold file publisher\.invalid/other"):
        inside.file("https://publisher.invalid/other", None)
    with pytest.raises(DownloadFailed, match="wrong checksum"):
        inside.file(URL, sha256(b"another tool"))
    assert not site.requests


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(CONTENT, b"the fool"), "wrong checksum for file publisher.invalid/tool in"),
        (lambda data: data[:1100], "is not a whole pack"),
        (lambda _: b"<html>", "is not a pack"),
        (None, "cannot read .*: No such file"),
    ],
    ids=["altered", "cut short", "no archive", "missing"],
)
def test_a_damaged_pack_is_refused(packed, damage, cause):
    packed.write_bytes(damage(packed.read_bytes())) if damage else packed.unlink()
    with pytest.raises(DownloadFailed, match=cause):
        Supply(plan(downloads={"pack": str(packed)})).file(URL, None)


def delivered(of, *answers):
    """The questions that a host with these answers gets, the names in each delivery, and the reports."""
    node, answers, asked, sent, said = of.nodes[0], list(answers), [], [], []
    tool = downloads.Download("tool", "1", of.spec.mirrors.locate(URL), of.spec.mirrors.locate(f"{URL}.sha256"))

    def run(step):
        asked.append(step.values["ASK"])
        return answers.pop(0)

    courier = delivery.Courier(run, lambda _, files: sent.append(sorted(files)), said.append)
    delivery.deliver(of, node, linux.preparation(of, node, keys()), {"tool-1": tool}, courier)
    return asked, sent, "\n".join(said)


def test_a_host_that_lacks_nothing_costs_one_question(site):
    assert delivered(planned(site), "packages=debian-13\n") == (["files"], [], "") and not site.requests


def test_a_stock_host_gets_its_files_and_then_the_images_that_kubeadm_names(site):
    asked, sent, _ = delivered(planned(site), "file=tool-1\nask=images\n", f"installing\nimage={IMAGE}\n")
    assert (asked, sent) == (["files", "images"], [["tool-1", "tool-1.sums"], ["registry.invalid+team+app=1"]])


def test_a_missing_file_names_node_step_and_address(site):
    del site.pages["/publisher.invalid/tool"]
    with pytest.raises(
        StepFailed, match=f"^controller-01: prepare: cannot download {site.url}/publisher.invalid/tool: 404"
    ):
        delivered(planned(site), "file=tool-1\n")


def test_a_mirror_that_only_the_nodes_reach_is_left_to_them():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        of = plan(mirrors={"files": f"http://127.0.0.1:{closed.getsockname()[1]}"})
        asked, sent, said = delivered(of, "file=tool-1\nask=images\n")
    assert (asked, sent) == (["files"], [])
    assert "controller-01: warning: it must download for itself" in said and "Connection refused" in said

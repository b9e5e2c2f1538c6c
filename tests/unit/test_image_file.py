"""Fetching and checking a guest image, from a server on loopback."""

import base64
import hashlib
import struct

import pytest

from kubehatch.machines.image_file import fetch, virtual_size
from kubehatch.spec.values import GIB
from kubehatch.transport import StepFailed
from tests.unit.plans import plan
from tests.unit.web import serving


def qcow2(version=3, backing_file=0):
    return struct.pack(">4sIQIIQ", b"QFI\xfb", version, backing_file, 0, 16, 3 * GIB) + b"rest"


IMAGE = qcow2()
SHA256, SHA512, WRONG = hashlib.sha256(IMAGE).hexdigest(), hashlib.sha512(IMAGE).hexdigest(), "0" * 64


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        server.pages["/a.qcow2"] = IMAGE
        yield server


def fetched(source, checksum, **settings):
    planned = plan(settings, image={"source": source, "checksum": checksum})
    return fetch(planned, planned.spec.image)


def test_an_image_is_downloaded_once(site):
    for _ in range(2):
        assert fetched(f"{site.url}/a.qcow2", f"sha256:{SHA256.upper()}").read_bytes() == IMAGE
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    "listing",
    [
        f"{SHA256}\n",
        f"{WRONG}  data.qcow2\n{WRONG}  a.qcow2.sig\n{SHA512}  a.qcow2\n",
        f"{SHA256} *a.qcow2\r\n",
        f"{SHA256}  ./a.qcow2\n",
        f"# a.qcow2: 36 bytes\nSHA256 (a.qcow2) = {SHA256}\n",
    ],
    ids=["bare", "several", "binary", "relative", "tagged"],
)
@pytest.mark.parametrize("query", ["", "?from=a/b"])
def test_a_publishers_checksum_file_is_read(site, listing, query):
    site.pages["/SUMS"] = listing.encode()
    assert fetched(f"{site.url}/a.qcow2{query}", f"{site.url}/SUMS").read_bytes() == IMAGE


@pytest.mark.parametrize(
    ("page", "content", "cause"),
    [
        ("/a.qcow2", None, r"cannot download http://\S+/a.qcow2: 404"),
        ("/a.qcow2", IMAGE[:-1], r"wrong checksum for http://\S+/a.qcow2"),
        ("/SUMS", None, r"cannot download http://\S+/SUMS: 404"),
        ("/SUMS", f"{SHA256}  b.qcow2".encode(), "SUMS has no checksum for"),
    ],
    ids=["no image", "cut short", "no checksums", "not listed"],
)
def test_a_bad_download_is_named_and_leaves_nothing_to_spoil_the_next(site, tmp_path, page, content, cause):
    mended = site.pages | {"/SUMS": SHA256.encode()}
    site.pages = mended | {page: content}
    with pytest.raises(StepFailed, match=cause):
        fetched(f"{site.url}/a.qcow2", f"{site.url}/SUMS")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    site.pages = mended
    assert fetched(f"{site.url}/a.qcow2", f"{site.url}/SUMS").read_bytes() == IMAGE


def test_the_default_image_and_its_checksum_come_from_the_mirror(site):
    folder, name = "/cloud.debian.org/images/cloud/trixie/latest", "debian-13-genericcloud-amd64.qcow2"
    site.pages = {f"{folder}/{name}": IMAGE, f"{folder}/SHA512SUMS": f"{SHA512}  {name}".encode()}
    assert fetched("debian-13", None, mirrors={"files": site.url}).read_bytes() == IMAGE


def test_the_proxy_gets_its_password_as_typed_and_an_error_does_not_show_it(site):
    proxy = {"url": site.url, "username": "me", "password": "hunter2 @:/$(id)"}
    with pytest.raises(StepFailed, match="404") as failure:
        fetched("http://images.invalid/a.qcow2", f"sha256:{SHA256}", proxy=proxy)
    assert "hunter2" not in str(failure.value)
    ((_, _, headers),) = site.requests
    assert base64.b64decode(headers["Proxy-Authorization"].split()[1]) == b"me:hunter2 @:/$(id)"


def test_a_local_file_is_checked_too(tmp_path):
    (file := tmp_path / "a.qcow2").write_bytes(IMAGE)
    assert fetched(str(file), f"sha512:{SHA512}") == file
    assert virtual_size(file, "a") == 3 * GIB
    with pytest.raises(StepFailed, match="wrong checksum"):
        fetched(str(file), f"sha256:{WRONG}")


@pytest.mark.parametrize("content", [b"", b"<html>", qcow2(version=1), qcow2(backing_file=512)], ids=range(4))
def test_anything_but_a_whole_qcow2_image_is_refused(tmp_path, content):
    (file := tmp_path / "a").write_bytes(content)
    with pytest.raises(StepFailed, match="qemu-img convert"):
        virtual_size(file, "a")

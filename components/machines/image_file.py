"""A guest image on the workstation, downloaded once and verified. The libvirt provider checks nothing."""

import hashlib
import re
import struct
import tempfile
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

import platformdirs
import pulumi
from pulumi import Output
from pulumi.dynamic import CheckFailure, CheckResult, CreateResult, Resource
lazy import requests

from ..dynamic import Basis, Props, Provider, plan_of
from ..render.downloads import proxy_environment
from ..spec import Plan, VmShape
from ..spec.images import Image
from ..spec.values import MIB, format_size
from ..transport import StepFailed

_QCOW2 = struct.Struct(">4sIQIIQ")


def image_id(image: Image) -> str:
    return hashlib.sha256(f"{image.source} {image.checksum}".encode()).hexdigest()[:8]


def fetch(plan: Plan, image: Image) -> Path:
    location, checksum = image.locate()
    expected = checksum and _published_digest(plan, location, checksum)
    if not _is_url(location):
        path = Path(location).expanduser().resolve()
        if expected:
            _verify(path, expected, location)
        return path
    assert expected, "the settings require a checksum for a download"
    path = platformdirs.user_cache_path("kubehatch", ensure_exists=True) / f"{expected[:32]}.qcow2"
    if not path.exists():
        url = plan.spec.mirrors.locate(location)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with (partial := Path(scratch, "image")).open("wb") as file:
                _download(plan, url, file)
            _verify(partial, expected, url)
            partial.replace(path)
    return path


def virtual_size(path: Path, source: str) -> int:
    with path.open("rb") as file:
        magic, version, backing_file, _, _, size = _QCOW2.unpack(file.read(_QCOW2.size).ljust(_QCOW2.size))
    # The provider takes anything else for a raw disk, and the VM would not boot.
    if (magic, version, backing_file) != (b"QFI\xfb", 3, 0):
        raise StepFailed(
            "image", "check", f"{source} is not a whole qcow2 v3 image; `qemu-img convert -O qcow2` makes one"
        )
    return int(size)


def _is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def _download(plan: Plan, url: str, file: IO[bytes]) -> None:
    proxy = proxy_environment(plan)
    proxies = {}
    if proxy and not requests.utils.should_bypass_proxies(url, proxy["no_proxy"]):
        proxies = {"http": proxy["http_proxy"], "https": proxy["https_proxy"]}
    try:
        with requests.get(url, stream=True, timeout=60, proxies=proxies) as answer:
            answer.raise_for_status()
            file.writelines(answer.iter_content(MIB))
    except requests.RequestException as error:
        raise StepFailed("image", "download", f"cannot download {url}: {error}") from None


def _published_digest(plan: Plan, location: str, checksum: str) -> str:
    if not _is_url(checksum):
        return checksum.partition(":")[2].lower()
    with tempfile.TemporaryFile() as file:
        _download(plan, url := plan.spec.mirrors.locate(checksum), file)
        file.seek(0)
        lines = file.read().decode(errors="replace").splitlines()
    name = Path(urlsplit(location).path if _is_url(location) else location).name
    # `HEX  name`, `HEX *name`, `SHA256 (name) = HEX`, or the digest alone.
    for line in lines:
        words = re.split(r"[\s*()=]+", line.strip())
        digests = [word for word in words if re.fullmatch(r"[0-9a-fA-F]{64}([0-9a-fA-F]{64})?", word)]
        if digests and (len(words) == 1 or name in words or f"./{name}" in words):
            return digests[0].lower()
    raise StepFailed("image", "download", f"{url} has no checksum for {location}")


def _verify(path: Path, expected: str, source: str) -> None:
    with path.open("rb") as file:
        actual = hashlib.file_digest(file, "sha256" if len(expected) == 64 else "sha512").hexdigest()
    if actual != expected:
        raise StepFailed("image", "download", f"wrong checksum for {source}: it is {actual}, not {expected}")


def _users(plan: Plan, identifier: str) -> list[VmShape]:
    return [node.vm for node in plan.nodes if node.vm and image_id(node.vm.image) == identifier]


class ImageFileProvider(Provider):
    def check(self, _olds: Props, news: Props) -> CheckResult:
        location, _ = _users(plan_of(news), news["image"])[0].image.locate()
        missing = "image" not in _olds and not _is_url(location) and not Path(location).expanduser().is_file()
        return CheckResult(news, [CheckFailure("image", f"image: there is no file {location}")] * missing)

    def create(self, props: Props) -> CreateResult:
        users = _users(plan := plan_of(props), props["image"])
        image = users[0].image
        size = virtual_size(path := fetch(plan, image), image.source)
        if size > min(vm.disk for vm in users):
            raise StepFailed(
                "image", "check", f"{image.source} needs a `disk` of at least {format_size(size + MIB - 1)}"
            )
        return CreateResult(props["image"], {"path": str(path)})


class ImageFile(Resource, module="kubehatch", name="ImageFile"):
    path: Output[str]

    def __init__(self, basis: Basis, image: Image, opts: pulumi.ResourceOptions | None = None) -> None:
        props = {"settings": basis.packed_inputs["settings"], "image": image_id(image), "path": None}
        super().__init__(ImageFileProvider(), f"{basis.name}-image-{image_id(image)}", props, opts)

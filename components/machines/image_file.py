"""A guest image on the workstation, downloaded once and verified. The libvirt provider checks nothing."""

import hashlib
import struct
from pathlib import Path

import pulumi
from pulumi import Output
from pulumi.dynamic import CheckFailure, CheckResult, CreateResult, Resource

from ..dynamic import Basis, Props, Provider, plan_of
from ..spec import Plan, VmShape
from ..spec.images import Image
from ..spec.values import MIB, format_size
from ..transport import StepFailed
lazy from ..operations.supply import Supply
lazy from ..transport.web import DownloadFailed, is_url

_QCOW2 = struct.Struct(">4sIQIIQ")


def image_id(image: Image) -> str:
    return hashlib.sha256(f"{image.source} {image.checksum}".encode()).hexdigest()[:8]


def fetch(plan: Plan, image: Image) -> Path:
    try:
        return Supply(plan).guest_image(image)
    except DownloadFailed as failure:
        raise StepFailed("image", "download", str(failure)) from None


def virtual_size(path: Path, source: str) -> int:
    with path.open("rb") as file:
        magic, version, backing_file, _, _, size = _QCOW2.unpack(file.read(_QCOW2.size).ljust(_QCOW2.size))
    # The provider takes any file for a qcow2 image, and the VM would not boot.
    if magic != b"QFI\xfb" or version not in (2, 3) or backing_file:
        raise StepFailed(
            "image", "check", f"{source} is not a whole qcow2 image; `qemu-img convert -O qcow2` makes one"
        )
    return int(size)


def _users(plan: Plan, identifier: str) -> list[VmShape]:
    return [node.vm for node in plan.nodes if node.vm and image_id(node.vm.image) == identifier]


class ImageFileProvider(Provider):
    def check(self, _olds: Props, news: Props) -> CheckResult:
        location, _ = _users(plan_of(news), news["image"])[0].image.locate()
        missing = "image" not in _olds and not is_url(location) and not Path(location).expanduser().is_file()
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

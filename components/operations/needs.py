"""Everything that a stack downloads."""

import platform
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..render import containerd, downloads, kubeadm, windows
from ..render.documents import to_yaml
from ..spec import Plan
from ..spec.image_reference import Reference
from ..spec.images import Image
from ..transport.web import DownloadFailed, is_url
from . import addon_files, linux
from .supply import LINUX, WINDOWS_BUILDS, Supply


@dataclass(frozen=True)
class Needs:
    files: dict[str, str | None]
    """Each address, with its checksum."""
    guest_images: list[Image]
    images: list[tuple[str, str]]
    """Each container image, with its platform."""
    commands: list[str]
    """`COMMAND:PACKAGE`. A Linux node installs the package if it lacks the command."""


def without_pack(plan: Plan) -> Plan:
    """So that one stack file serves both to make a pack and to use it."""
    unpacked = plan.spec.downloads.model_copy(update={"pack": None})
    return replace(plan, spec=plan.spec.model_copy(update={"downloads": unpacked}))


def of(plan: Plan, supply: Supply) -> Needs:
    """Fetches kubeadm and the indexes of chart repositories, and nothing else."""
    has_windows, first = any(node.os == "windows" for node in plan.nodes), plan.control_planes[0]
    programs = [*downloads.for_linux(plan, first), *(windows.downloads_of(plan).values() if has_windows else ())]
    guests = {node.vm.image.as_text(): node.vm.image for node in plan.nodes if node.vm}
    names = {*_kubeadms_images(plan, supply), containerd.pause_image(plan), *downloads.every_extra_image(plan)}
    images = [(str(Reference.parse(name)), LINUX) for name in sorted(names)]
    return Needs(
        files={file.url: file.checksum_url for file in programs} | addon_files.downloads(plan, supply),
        guest_images=[image for _, image in sorted(guests.items()) if is_url(image.locate()[0])],
        images=images + [(windows.PAUSE_IMAGE, build) for build in WINDOWS_BUILDS if has_windows],
        commands=linux.commands(plan, first),
    )


def _kubeadms_images(plan: Plan, supply: Supply) -> Iterator[str]:
    """Tags move between patch releases, and only kubeadm itself knows them."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise DownloadFailed("only kubeadm can name its images, so run this on x86-64 Linux; the pack works anywhere")
    file = downloads.kubernetes_binary(plan, "kubeadm", "linux")
    stored = supply.file(file.url, file.checksum_url)
    # Beside the cache, since /tmp may forbid programs.
    with tempfile.TemporaryDirectory(prefix="partial-", dir=stored.path.parent.parent) as scratch:
        shutil.copyfile(stored.path, program := Path(scratch, "kubeadm"))
        program.chmod(0o700)
        for node in {plan.control_planes[0], *plan.etcd_members[:1]}:
            (settings := Path(scratch, "images.yaml")).write_text(to_yaml(kubeadm.image_configuration(plan, node)))
            done = subprocess.run(
                [program, "config", "images", "list", "--config", settings], capture_output=True, text=True
            )
            if done.returncode:
                raise DownloadFailed(f"kubeadm cannot list its images: {done.stderr.strip()}")
            wanted = [f"/{name}:" for name in linux.images(plan, node)]
            yield from (image for image in done.stdout.split() if any(name in image for name in wanted))

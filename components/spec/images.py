"""Guest images: the ones known by name, and where their publishers keep the checksums."""

import json
import re
from typing import Self

from pydantic import model_validator

from .values import Checksum, Section, Text

_DEBIAN = "https://cloud.debian.org/images/cloud"
_UBUNTU = "https://cloud-images.ubuntu.com/releases"
_ROCKY = "Rocky-9-GenericCloud-Base.latest.x86_64.qcow2"
NAMED_IMAGES = frozendict(
    {
        name: (f"{folder}/{image}", f"{folder}/{checksums}")
        for name, folder, image, checksums in (
            # Debian 12's cloud kernel is reported not to see a seed on a CD.
            ("debian-12", f"{_DEBIAN}/bookworm/latest", "debian-12-generic-amd64.qcow2", "SHA512SUMS"),
            ("debian-13", f"{_DEBIAN}/trixie/latest", "debian-13-genericcloud-amd64.qcow2", "SHA512SUMS"),
            ("ubuntu-22.04", f"{_UBUNTU}/jammy/release", "ubuntu-22.04-server-cloudimg-amd64.img", "SHA256SUMS"),
            ("ubuntu-24.04", f"{_UBUNTU}/noble/release", "ubuntu-24.04-server-cloudimg-amd64.img", "SHA256SUMS"),
            ("rocky-9", "https://dl.rockylinux.org/pub/rocky/9/images/x86_64", _ROCKY, f"{_ROCKY}.CHECKSUM"),
            (
                "alma-9",
                "https://repo.almalinux.org/almalinux/9/cloud/x86_64/images",
                "AlmaLinux-9-GenericCloud-latest.x86_64.qcow2",
                "CHECKSUM",
            ),
        )
    }
)


class Image(Section):
    """A qcow2 image with cloud-init. A bare string stands for `source`."""

    source: Text = "debian-13"
    """`debian-12`, `debian-13`, `ubuntu-22.04`, `ubuntu-24.04`, `rocky-9`, `alma-9`, an address, or a file's path."""
    checksum: Checksum | None = None
    """`sha256:HEX`, `sha512:HEX` or the address of a checksum file. A download needs one."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        # As JSON text, a source and its checksum fit in one `pulumi config set`.
        return json.loads(value) if value.startswith("{") else {"source": value}

    @model_validator(mode="after")
    def _downloads_are_checked(self) -> Self:
        if self.source.startswith(("http://", "https://")) and not self.checksum:
            raise ValueError("a download needs a checksum; write {source: URL, checksum: sha256:HEX}")
        # The dot of a release's number does not make a file's name.
        if re.fullmatch(r"[^/.]*(?:(?<=[0-9])\.[0-9]+)?", self.source) and self.source not in NAMED_IMAGES:
            raise ValueError(f"is not a known image ({', '.join(NAMED_IMAGES)}); for a file, start the path with ./")
        return self

    def as_text(self) -> str:
        return self.model_dump_json() if self.checksum else self.source

    def locate(self) -> tuple[str, str | None]:
        """The image's address or path, and its checksum."""
        location, published = NAMED_IMAGES.get(self.source, (self.source, None))
        return location, self.checksum or published

"""Guest images: the ones known by name, and where their publishers keep the checksums."""

import json
from typing import Self

from pydantic import model_validator

from .values import Checksum, Section, Text

_DEBIAN = "https://cloud.debian.org/images/cloud"
NAMED_IMAGES = frozendict(
    {
        "debian-13": (
            f"{_DEBIAN}/trixie/latest/debian-13-genericcloud-amd64.qcow2",
            f"{_DEBIAN}/trixie/latest/SHA512SUMS",
        ),
    }
)


class Image(Section):
    """A qcow2 image with cloud-init. A bare string stands for `source`."""

    source: Text = "debian-13"
    """A known name, an address to download, or a file's path."""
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
        if not {"/", "."} & set(self.source) and self.source not in NAMED_IMAGES:
            raise ValueError(f"is not a known image ({', '.join(NAMED_IMAGES)}); for a file, start the path with ./")
        return self

    def as_text(self) -> str:
        return self.model_dump_json() if self.checksum else self.source

    def locate(self) -> tuple[str, str | None]:
        """The image's address or path, and its checksum."""
        location, published = NAMED_IMAGES.get(self.source, (self.source, None))
        return location, self.checksum or published

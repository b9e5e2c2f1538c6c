"""The name of a container image."""

import re
from typing import NamedTuple, Self

_PART = r"[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*"
_REFERENCE = (
    r"((?P<registry>(localhost|[-a-z0-9]+(\.[-a-z0-9]+)+)(:[0-9]+)?|[-a-z0-9]+:[0-9]+)/)?"
    rf"(?P<repository>{_PART}(/{_PART})*)(:(?P<tag>\w[-\w.]{{0,127}}))?(@(?P<digest>sha256:[0-9a-f]{{64}}))?"
)


class Reference(NamedTuple):
    registry: str
    repository: str
    version: str
    """A tag, or a digest."""

    def __str__(self) -> str:
        return f"{self.registry}/{self.repository}{'@' if ':' in self.version else ':'}{self.version}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """In the form under which containerd looks an image up: with Docker's defaults, and no tag beside a digest."""
        if not (found := re.fullmatch(_REFERENCE, text, re.ASCII)):
            raise ValueError("is not the name of a container image, such as registry.example.com/team/app:1.2")
        registry, repository = found["registry"] or "docker.io", found["repository"]
        if registry == "docker.io" and "/" not in repository:
            repository = f"library/{repository}"
        return cls(registry, repository, found["digest"] or found["tag"] or "latest")

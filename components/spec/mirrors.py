"""Where downloads come from, and the way that they take to the nodes."""

import base64
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from .image_reference import Reference
from .values import HostAndPort, HostName, Pem, Range, Secret, Section, Text, Url

_DOCKER_HUB = "registry-1.docker.io"


class Server(Section):
    """What one mirror or registry asks of its clients."""

    ca_certificate: Pem | None = None
    """The private CA of its certificate, as PEM text. It is trusted for this server only."""
    username: Text | None = None
    """The user name, if it wants one."""
    password: Secret | None = None
    """The password or access token."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("needs both username and password, or neither")
        if not (self.username or self.ca_certificate):
            raise ValueError("needs a caCertificate, or a username and a password")
        if ":" in (self.username or ""):
            raise ValueError("has a colon in its username, which HTTP cannot send")
        return self

    @property
    def authorization(self) -> str | None:
        """The value of HTTP's header."""
        if not self.password:
            return None
        return f"Basic {base64.b64encode(f'{self.username}:{self.password.get_secret_value()}'.encode()).decode()}"


class Mirrors(Section):
    """Where downloads come from, in place of their publishers' sites."""

    files: Url | None = None
    """`https://HOST/PATH` is fetched from `FILES/HOST/PATH`."""
    registries: dict[HostAndPort, Url] = Field(default_factory=dict)
    """A mirror for each container registry, such as `registry.k8s.io`."""
    servers: dict[HostAndPort, Server] = Field(default_factory=dict)

    def locate(self, url: str) -> str:
        return f"{self.files}/{self.place(url)}" if self.files else url

    def place(self, url: str) -> str:
        """The publisher's HOST/PATH, from its own address or from the mirror's."""
        if self.files and url.startswith(f"{self.files}/"):
            return url.removeprefix(f"{self.files}/")
        return url.partition("://")[2]

    def registry(self, name: str) -> str:
        """The address at which a registry's images are."""
        return self.registries.get(name) or f"https://{_DOCKER_HUB if name == 'docker.io' else name}"

    def server(self, url: str) -> Server | None:
        parts = urlsplit(url)
        host, usual = parts.hostname or "", 443 if parts.scheme == "https" else 80
        names = [f"{host}:{parts.port or usual}"]
        if parts.port in (None, usual):
            names += [host, *["docker.io"] * (host == _DOCKER_HUB)]
        return next((self.servers[name] for name in names if name in self.servers), None)


class Proxy(Section):
    """An HTTP proxy for downloads, packages and image pulls."""

    url: Url
    """The proxy's address."""
    username: Text | None = None
    """The user name, if the proxy wants one."""
    password: Secret | None = None
    """The password, as it is: kubehatch escapes it."""
    no_proxy: tuple[HostName | Range, ...] = ()
    """More names, such as `*.example.com`, and ranges to reach directly. The cluster's own are always added."""


class Downloads(Section):
    """How programs and container images reach the nodes."""

    cache: Literal["all", "linux", "none"] = "linux"
    """The nodes that get them from this machine's cache, which fetches each once. The others download their own."""
    pack: Text | None = None
    """The path of a file that `kubehatch downloads pack` made. Every node then gets everything from it."""
    images: tuple[Annotated[Text, AfterValidator(lambda text: str(Reference.parse(text)))], ...] = ()
    """More container images to pack, and to keep on every Linux node, such as those of your own charts."""

    @model_validator(mode="after")
    def _a_pack_has_its_way(self) -> Self:
        if self.pack and self.cache == "none":
            raise ValueError("a pack reaches the nodes through the cache; remove `cache: none`, or the pack")
        return self

    def serves(self, os: str) -> bool:
        """Whether such a node gets its downloads from this machine."""
        return bool(self.pack) or self.cache in ("all", os)

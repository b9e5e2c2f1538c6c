"""What is installed on the cluster: kubehatch's add-ons, and the user's own charts and manifests."""

from ipaddress import IPv4Address, IPv4Network, summarize_address_range
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, model_validator

from .values import Checksum, Document, Name, Section, Text, Url, check_url


class Addresses(NamedTuple):
    first: IPv4Address
    last: IPv4Address

    def __str__(self) -> str:
        return f"{self.first}-{self.last}"

    @classmethod
    def parse(cls, value: object) -> Self:
        first, dash, last = str(value).replace(" ", "").partition("-")
        try:
            ends = (IPv4Address(first), IPv4Address(last)) if dash else ((block := IPv4Network(first))[0], block[-1])
            next(summarize_address_range(*ends))
        except ValueError:
            raise ValueError(
                "is not a range of addresses, such as 10.213.0.240-10.213.0.250 or 10.213.0.240/29"
            ) from None
        return cls(*ends)

    def has(self, address: IPv4Address) -> bool:
        return self.first <= address <= self.last


def is_download(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def _place(source: str) -> str:
    if "://" in source and not is_download(source):
        raise ValueError("is neither a path nor an http(s) address; for a chart in a registry, `helm pull` it first")
    return check_url(source) if is_download(source) else source


type _Source = Annotated[Text, Field(min_length=1), AfterValidator(_place)]


class _Sourced(Section):
    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value


def _require_checksum_of_download(source: str | None, checksum: str | None) -> None:
    if is_download(source or "") and not checksum:
        raise ValueError("a download needs a checksum; write {source: URL, checksum: sha256:HEX}")
    if checksum and not is_download(source or ""):
        raise ValueError("takes a checksum only with a `source` that is an address")


class Chart(_Sourced):
    """A Helm release, by its name. A bare string stands for `source`.

    Under the name of one of kubehatch's own charts, it changes that one.
    """

    source: _Source | None = None
    """The path of a chart's folder or archive, an archive's address, or the chart's name in `repository`."""
    checksum: Checksum | None = None
    """For an address: `sha256:HEX`, `sha512:HEX` or the address of a checksum file."""
    repository: Url | None = None
    """A chart repository. The archive is checked against its index."""
    version: Text | None = None
    """The exact version in `repository`."""
    namespace: Name | None = None
    """Made if it is missing. With none set: `default`. A change uninstalls the release, and installs it anew."""
    values: Document = Field(default_factory=dict)
    """The chart's values."""
    after: tuple[Name, ...] = ()
    """Others of your charts that must be ready first. Otherwise they are installed side by side."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.repository or self.version) and not (self.repository and self.version and self.source):
            raise ValueError("needs all of repository, source and version, or neither repository nor version")
        if self.repository and "/" in (self.source or ""):
            raise ValueError("with a repository, `source` is only the chart's name")
        _require_checksum_of_download(self.source, self.checksum)
        return self


class Manifest(_Sourced):
    """Kubernetes objects, as YAML or JSON. A bare string stands for `source`."""

    source: _Source
    """The path of a file or of a folder of them, or a file's address."""
    checksum: Checksum | None = None
    """For an address: `sha256:HEX`, `sha512:HEX` or the address of a checksum file."""

    @model_validator(mode="after")
    def _downloads_are_checked(self) -> Self:
        _require_checksum_of_download(self.source, self.checksum)
        return self


type _Addresses = Annotated[
    Addresses, PlainValidator(Addresses.parse, json_schema_input_type=str), PlainSerializer(str)
]


class Addons(Section):
    """What is installed once the cluster works. See [Add-ons](addons.md)."""

    metrics_server: bool = False
    """metrics-server, for `kubectl top` and autoscaling."""
    local_storage: bool = False
    """A default storage class, `local-path`, whose volumes are folders on a node."""
    metallb: _Addresses | None = None
    """MetalLB, with these free addresses of `network.cidr` for `LoadBalancer` Services: `FIRST-LAST` or a CIDR."""
    charts: dict[Annotated[Name, Field(max_length=53)], Chart] = Field(default_factory=dict)
    manifests: dict[Name, Manifest] = Field(default_factory=dict)

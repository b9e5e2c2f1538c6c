"""Single values as people type them: sizes, durations, versions, names, labels and taints."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, ip_address
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    SecretStr,
    model_validator,
)
from pydantic.alias_generators import to_camel

MIB, GIB = 2**20, 2**30
PATCH_TARGETS = "kube-apiserver|kube-controller-manager|kube-scheduler|etcd|kubeletconfiguration|corednsdeployment"
_SIZE_UNITS = frozendict(m=MIB, g=GIB, t=2**40)
_DURATION_UNITS = frozendict(s=1, m=60, h=3600, d=86400)
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = rf"(?=.{{1,253}}$){_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"((?=[^/]{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_LABEL_WORD}"


class Section(BaseModel):
    """A group of settings: frozen, camelCase in files, and strict about unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        validate_default=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, value: object) -> object:
        if isinstance(value, dict):
            known = {*cls.model_fields, *(field.alias for field in cls.model_fields.values())}
            return {key: item for key, item in value.items() if item is not None or key not in known}
        return {} if value is None else value

    def idle(self) -> dict[str, str]:
        """The fields that can have no effect beside the section's others, each with the reason."""
        return {}


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, float):
            raise ValueError('YAML reads this as a number, so 1.30 and 1.3 look alike; write all three parts: "1.34.3"')
        if not (found := re.fullmatch(r"[vV]?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})", str(value).strip())):
            raise ValueError('is not a version; write all three parts, such as "1.34.3"')
        return cls(*map(int, found.groups()))


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"

    @classmethod
    def parse(cls, value: object) -> Self:
        effects = "NoSchedule|PreferNoSchedule|NoExecute"
        pattern = rf"(?P<key>{_LABEL_KEY})(=(?P<value>{_LABEL_WORD})?)?:(?P<effect>{effects})"
        if not (found := re.fullmatch(pattern, str(value).strip())):
            raise ValueError(f"is not a taint; write key=value:EFFECT, with one of {effects.replace('|', ', ')}")
        return cls(found["key"], found["value"] or "", found["effect"])

    def as_object(self) -> dict[str, str]:
        return {field: value for field, value in self._asdict().items() if value}


def as_typed(default: str) -> Any:
    """A default as a user would write it. It is parsed like any other value."""
    return Field(default)


def format_size(size: int) -> str:
    return f"{size // GIB}GiB" if size % GIB == 0 else f"{size // MIB}MiB"


def format_duration(seconds: int) -> str:
    unit = next(unit for unit in "dhms" if seconds % _DURATION_UNITS[unit] == 0)
    return f"{seconds // _DURATION_UNITS[unit]}{unit}"


def _size(value: object) -> int:
    # G and GB mean GiB here, as they do to virsh and qemu-img.
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([mgt])i?b?", str(value).strip().lower())
    if not found:
        raise ValueError("needs a number and a unit, such as 4GiB or 4096MiB; a bare number could mean either")
    # Whole MiB only: libvirt would round, and the provider would then replace the volume.
    if (size := int(Decimal(found[1]) * _SIZE_UNITS[found[2]]) // MIB * MIB) == 0:
        raise ValueError("must be at least 1MiB")
    return size


def _duration(value: object) -> int:
    text = str(value).strip()
    if not re.fullmatch(r"([0-9]{1,9}[smhd])+", text):
        raise ValueError("needs a whole number and a unit (s, m, h or d), such as 90s or 5m")
    if (seconds := sum(int(n) * _DURATION_UNITS[unit] for n, unit in re.findall(r"(\d+)(\w)", text))) == 0:
        raise ValueError("must be at least 1s")
    return seconds


def _text(value: object) -> object:
    """`pulumi config set --path` stores 30 and true as a number and a boolean; they are still the user's text."""
    if isinstance(value, float):
        raise ValueError("YAML reads this as a number, so 1.10 and 1.1 look alike; put it in quotes")
    if isinstance(value, str) and "\0" in value:
        raise ValueError("holds a NUL character")
    return json.dumps(value) if isinstance(value, int) else value


def _whole_number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


def _matching(pattern: str, message: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(message)
        return value

    return AfterValidator(check)


def _address(value: object) -> IPv4Address:
    try:
        return IPv4Address(str(value).strip())
    except ValueError:
        raise ValueError("is not an IPv4 address, such as 10.213.0.200") from None


def _range(value: object) -> IPv4Network:
    try:
        network = IPv4Network(text := str(value).strip(), strict=False)
    except ValueError:
        raise ValueError("is not an IPv4 range, such as 10.213.0.0/24") from None
    if "/" not in text:
        raise ValueError(f"needs a prefix length, such as {text}/24")
    if text.partition("/")[0] != str(network.network_address):
        raise ValueError(f"has host bits set; the range is {network}")
    return network


def check_url(value: str) -> str:
    parts = urlsplit(value)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or re.search(r"""[\s"']""", value)
    ):
        raise ValueError("is not an http:// or https:// address")
    if parts.username is not None:
        raise ValueError("must not hold a user name or password, since addresses are shown in logs")
    return value.rstrip("/")


def _host(value: str) -> str:
    # Python takes any text after a % for an IPv6 zone, and no top-level domain is all digits.
    if re.fullmatch(r"[0-9.]+|[0-9a-fA-F.]*:[0-9a-fA-F:.]*", value):
        with suppress(ValueError):
            return str(ip_address(value))
    elif re.fullmatch(_DNS_NAME, value.lower().removeprefix("*.")):
        return value.lower()
    raise ValueError("is neither a DNS name nor an IP address")


def _host_and_port(value: str) -> str:
    host, _, port = value.partition(":")
    if int(port or 1) > 65535:
        raise ValueError("has a port above 65535")
    _host(host)
    return value


def _certificates(text: str) -> str:
    if "-----BEGIN CERTIFICATE-----" not in text:
        raise ValueError("must be the PEM text itself, from -----BEGIN CERTIFICATE----- on, not a file's path")
    if "PRIVATE KEY" in text:
        raise ValueError("holds a private key; give only the certificate")
    return text


def _distinct_flags(value: object) -> object:
    if isinstance(value, dict) and (twice := [name for name in value if f"--{name}" in value]):
        raise ValueError(f"has both {twice[0]} and --{twice[0]}; keep one of the two")
    return value


def _document(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("must be a mapping, not text") from None


def _in_order(document: Any) -> Any:
    """A stack's state does not keep the order of keys, so nothing that is rendered may depend on it."""
    return json.loads(json.dumps(document, sort_keys=True))


_AS_TEXT = PlainSerializer(str)

type Text = Annotated[str, BeforeValidator(_text)]
type Secret = Annotated[SecretStr, BeforeValidator(_text)]
type Count = Annotated[int, BeforeValidator(_whole_number)]
type Size = Annotated[int, PlainValidator(_size, json_schema_input_type=str), PlainSerializer(format_size)]
type Seconds = Annotated[int, PlainValidator(_duration, json_schema_input_type=str), PlainSerializer(format_duration)]
type Release = Annotated[Version, PlainValidator(Version.parse, json_schema_input_type=str), _AS_TEXT]
type NodeTaint = Annotated[Taint, PlainValidator(Taint.parse, json_schema_input_type=str), _AS_TEXT]
type Address = Annotated[IPv4Address, PlainValidator(_address, json_schema_input_type=str), _AS_TEXT]
type Range = Annotated[IPv4Network, PlainValidator(_range, json_schema_input_type=str), _AS_TEXT]
type Url = Annotated[Text, AfterValidator(check_url)]
type Pem = Annotated[Text, AfterValidator(_certificates)]
type HostName = Annotated[Text, AfterValidator(_host)]
type Document = Annotated[dict[str, JsonValue], BeforeValidator(_document), AfterValidator(_in_order)]
type Patch = Annotated[dict[str, JsonValue] | list[JsonValue], BeforeValidator(_document)]
type Name = Annotated[
    Text, _matching(_DNS_LABEL, "is not a name: use at most 63 lowercase letters, digits and inner hyphens")
]
type LabelKey = Annotated[Text, _matching(_LABEL_KEY, "is not a label key that Kubernetes accepts")]
type LabelValue = Annotated[
    Text,
    _matching(f"({_LABEL_WORD})?", "Kubernetes accepts only up to 63 letters, digits and inner - _ . in a label"),
]
type Flag = Annotated[
    Text,
    AfterValidator(lambda flag: flag.removeprefix("--")),
    _matching(r"[a-z0-9][-a-z0-9_.]*", "is not a flag's name"),
]
type Flags = Annotated[dict[Flag, Text], BeforeValidator(_distinct_flags)]
type UserName = Annotated[Text, _matching(r"\w[-\w.@]*", "is not a user name")]
type HostAndPort = Annotated[
    Text, _matching(rf"{_DNS_NAME}(:[1-9][0-9]{{0,4}})?", "is not HOST or HOST:PORT"), AfterValidator(_host_and_port)
]
type HostKey = Annotated[
    Text,
    AfterValidator(lambda line: " ".join(line.split()[:2])),
    _matching(
        r"(ssh-ed25519|ecdsa-sha2-nistp[0-9]+) AAAA[A-Za-z0-9+/]+=*",
        "is not an ed25519 or ECDSA public key; copy the host's /etc/ssh/ssh_host_ed25519_key.pub",
    ),
]
type Checksum = Annotated[
    Text,
    _matching(
        r"sha256:[0-9a-fA-F]{64}|sha512:[0-9a-fA-F]{128}|https?://\S+",
        "is neither sha256:HEX, sha512:HEX nor the address of a checksum file",
    ),
]
type PatchName = Annotated[
    Text,
    _matching(
        rf"({PATCH_TARGETS})[-a-z0-9]*(\+(strategic|merge|json))?",
        "is not a kubeadm patch name, TARGET[SUFFIX][+strategic|merge|json], such as kube-apiserver+merge",
    ),
]

"""A cluster's keys, and everything that is issued or derived from them."""

import base64
import hashlib
import hmac
import json
import secrets
import string
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from ipaddress import IPv4Address
from typing import Any, NamedTuple, Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

type PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

CA_LIFE = timedelta(days=3650)
BACKDATING = timedelta(hours=1)
"""A node whose clock is behind must not find a new certificate not yet valid."""


class SshKey(NamedTuple):
    public: str
    private: str


@dataclass(frozen=True)
class Credential:
    """A certificate and its key, as PEM text."""

    certificate: str
    key: str = field(repr=False)

    @cached_property
    def parsed(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.certificate.encode())

    def issue(
        self,
        name: str,
        life: timedelta,
        group: str = "",
        serving: Iterable[IPv4Address | str] = (),
        algorithm: str = "ECDSA-P256",
    ) -> Credential:
        """A client certificate signed by this CA; or, given addresses and names to serve, a server certificate."""
        key = _new_key(algorithm)
        names = [x509.DNSName(item) if isinstance(item, str) else x509.IPAddress(item) for item in serving]
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if names else ExtendedKeyUsageOID.CLIENT_AUTH
        signer = _load_key(self.key)
        builder = (
            _builder(_name(name, group), self.parsed.subject, key, life, is_ca=False)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        )
        if names:
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        return Credential(builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM).decode(), _pem(key))


@dataclass(frozen=True)
class Keys:
    """Made once. This is the cluster's identity, and its JSON form is kept as a secret in the stack."""

    ca: Credential
    etcd_ca: Credential
    front_proxy_ca: Credential
    service_account_key: str = field(repr=False)
    seed: str = field(repr=False)

    @classmethod
    def generate(cls, algorithm: str) -> Self:
        authorities = [_new_ca(name, algorithm) for name in ("kubernetes", "etcd-ca", "front-proxy-ca")]
        ca, etcd_ca, front_proxy_ca = authorities
        return cls(ca, etcd_ca, front_proxy_ca, _pem(_new_key(algorithm)), secrets.token_hex(32))

    @classmethod
    def load(cls, text: str) -> Self:
        stored = json.loads(text)
        fields: dict[str, Any] = {k: Credential(**v) if isinstance(v, dict) else v for k, v in stored.items()}
        return cls(**fields)

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @cached_property
    def discovery_hash(self) -> str:
        public = self.ca.parsed.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return f"sha256:{hashlib.sha256(public).hexdigest()}"

    @property
    def cluster_id(self) -> str:
        """Marks the cluster's hosts and names its libvirt objects."""
        return self.discovery_hash.removeprefix("sha256:")[:10]

    @property
    def service_account_public_key(self) -> str:
        public = _load_key(self.service_account_key).public_key()
        return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()

    @property
    def encryption_key(self) -> bytes:
        return self.derive("encryption")

    @cached_property
    def ssh_key(self) -> SshKey:
        return _ssh_key(self.derive("ssh login"))

    def host_key(self, node: str) -> SshKey:
        return _ssh_key(self.derive(f"ssh host {node}"))

    def token(self, node: str) -> str:
        """The node's bootstrap token. It is worth nothing except while a join has it active."""
        alphabet = string.ascii_lowercase + string.digits
        number = int.from_bytes(self.derive(f"token {node}"))
        letters = "".join(alphabet[number // len(alphabet) ** place % len(alphabet)] for place in range(22))
        return f"{letters[:6]}.{letters[6:]}"

    def fingerprint(self, text: str) -> str:
        """A digest that is safe to show even if the text holds a password."""
        return base64.b32encode(self.derive(f"fingerprint {text}")[:10]).decode().lower()

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(bytes.fromhex(self.seed), purpose.encode(), "sha256")


def _new_key(algorithm: str) -> PrivateKey:
    if algorithm.startswith("RSA-"):
        return rsa.generate_private_key(65537, int(algorithm.removeprefix("RSA-")))
    return ec.generate_private_key(ec.SECP256R1())


def _pem(key: PrivateKey) -> str:
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


def _load_key(pem: str) -> PrivateKey:
    # Checking an RSA key takes longer than using it, and these are our own.
    key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey)
    return key


def _name(common_name: str, group: str = "") -> x509.Name:
    parts = {NameOID.ORGANIZATION_NAME: group, NameOID.COMMON_NAME: common_name}
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts.items() if value])


def _builder(
    subject: x509.Name, issuer: x509.Name, key: PrivateKey, life: timedelta, is_ca: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_encipherment=isinstance(key, rsa.RSAPrivateKey),
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - BACKDATING, now + life
        )
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _new_ca(name: str, algorithm: str) -> Credential:
    key = _new_key(algorithm)
    certificate = _builder(_name(name), _name(name), key, CA_LIFE, is_ca=True).sign(key, hashes.SHA256())
    return Credential(certificate.public_bytes(Encoding.PEM).decode(), _pem(key))


def _ssh_key(seed: bytes) -> SshKey:
    key = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return SshKey(public.decode(), key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode())

"""The cluster's keys, as openssl and ssh-keygen see them."""

import hashlib
import re
import subprocess
from datetime import timedelta
from ipaddress import IPv4Address

import pytest

from kubehatch.operations.pki import Keys
from tests.unit.plans import keys

ALGORITHMS = pytest.mark.parametrize("algorithm", ["ECDSA-P256", "RSA-2048"])


def openssl(*arguments, stdin):
    return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=True).stdout


@ALGORITHMS
def test_the_discovery_hash_is_that_of_the_cas_public_key(algorithm):
    certificate = keys(algorithm).ca.certificate.encode()
    public = openssl("pkey", "-pubin", "-outform", "DER", stdin=openssl("x509", "-noout", "-pubkey", stdin=certificate))
    assert keys(algorithm).discovery_hash == f"sha256:{hashlib.sha256(public).hexdigest()}"
    kind = b"rsaEncryption" if algorithm.startswith("RSA") else b"prime256v1"
    assert kind in openssl("x509", "-noout", "-text", stdin=certificate)


@ALGORITHMS
def test_an_issued_certificate_is_good_for_its_one_purpose_under_its_one_ca(algorithm, tmp_path):
    def verifies(credential, ca, *options):
        (file := tmp_path / "ca.crt").write_text(ca.certificate)
        command = ["openssl", "verify", "-x509_strict", "-CAfile", file, *options]
        return not subprocess.run(command, input=credential.certificate.encode(), capture_output=True).returncode

    ca, hour = keys(algorithm).ca, timedelta(hours=1)
    client, server = ca.issue("admin", hour, "admins"), ca.issue("api", hour, serving=[IPv4Address("10.0.0.1")])
    assert client.parsed.subject.rfc4514_string() == "CN=admin,O=admins"
    assert verifies(client, ca, "-purpose", "sslclient")
    assert not verifies(client, ca, "-purpose", "sslserver")
    assert not verifies(client, keys(algorithm).etcd_ca)
    assert verifies(server, ca, "-purpose", "sslserver", "-verify_ip", "10.0.0.1")
    assert not verifies(server, ca, "-verify_ip", "10.0.0.2")


def test_each_node_of_each_cluster_has_its_own_well_formed_token():
    tokens = [cluster.token(f"node-{n}") for cluster in (keys(), keys("RSA-2048")) for n in range(200)]
    assert all(re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", token) for token in tokens)
    assert len({token[:6] for token in tokens[:200]}) == 200
    assert len({token[7:] for token in tokens}) == 400


def test_what_is_derived_from_a_seed_never_changes():
    # Existing clusters' Secrets, logins and host keys depend on it.
    stored = Keys.load(keys().dump().replace(keys().seed, "00" * 32))
    public = stored.host_key("a").public
    assert stored.token("a") == "0vf8ce.7sliby7xruiuee8s"
    assert stored.encryption_key.hex() == "ac00a007c971412779fdfe60bb77e4eb46917c6a7983f1e7afecf7c82d06d787"
    assert stored.ssh_key.public == "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBbOKdzJkKBxbo9VM6fF/ieqihF4T2crrWK/3JBkJXaF"
    assert public == "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBCbcyCMK2kxWsC2WbEfSeqFLDxma/u/cXbgvy74RXU7"


def test_openssh_reads_a_host_key(tmp_path):
    public, private = keys().host_key("a")
    (file := tmp_path / "key").touch(0o600)
    file.write_text(private)
    assert subprocess.check_output(["ssh-keygen", "-yf", file], text=True).strip() == public != keys().host_key("b")[0]


def test_keys_come_back_from_the_stack_and_stay_out_of_their_repr():
    assert Keys.load(keys().dump()) == keys()
    assert "PRIVATE KEY" not in repr(keys())
    assert keys().seed not in repr(keys())

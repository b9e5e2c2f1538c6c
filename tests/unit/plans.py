"""Settings and plans for tests to start from."""

import copy
import shlex
from functools import cache

import pytest

from kubehatch.operations.pki import Keys
from kubehatch.render.documents import merge
from kubehatch.spec import SettingsError, parse, resolve
from kubehatch.spec.keys import split_key

AWKWARD = "two words, \"double\" 'single' $(id) `id` $HOME \\ #: é\nsecond line\n"
HOST_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
OWN_ETCD = {
    "endpoints": ["https://10.0.0.5:2379", "https://10.0.0.6:2379"],
    "caCertificate": PEM,
    "certificate": PEM,
    "key": "-----BEGIN PRIVATE KEY-----\nb3duIGV0Y2Qga2V5\n-----END PRIVATE KEY-----\n",
}
DOWNLOADED_IMAGE = {"source": "https://images.example/a.qcow2", "checksum": f"sha256:{'ab' * 32}"}


def plan(*layers, **settings):
    """Later layers are merged over earlier ones."""
    merged = {}
    for layer in (*layers, settings):
        merged = merge(merged, layer)
    return resolve(parse(merged))


def problems(settings):
    with pytest.raises(SettingsError) as refusal:
        resolve(parse(settings))
    return refusal.value.problems


def hosts(**offsets):
    return {"hosts": {name: {"address": f"10.213.0.{offset}"} for name, offset in offsets.items()}}


def with_value(settings, key, value):
    """As `pulumi config set --path` would leave them."""
    section = settings = copy.deepcopy(settings)
    *parents, last = split_key(key)
    for parent in parents:
        section = section.setdefault(parent, {})
    section[last] = value
    return settings


def with_pin(settings, problem):
    """The settings after the command that a refusal ends with."""
    key, value = shlex.split(problem.cause.partition("pulumi config set --path ")[2])
    return with_value(settings, key, value)


@cache
def keys(algorithm="ECDSA-P256"):
    return Keys.generate(algorithm)

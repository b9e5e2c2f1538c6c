"""A stack file means to kubehatch what it means to Pulumi, or is refused."""

import json
import os
import subprocess
import time

import pytest

from kubehatch.spec import SettingsError, read_stack_file
from kubehatch.spec.encrypted import compare, read_around
from kubehatch.spec.keys import patterns
from kubehatch.spec.stackfile import MAX_BYTES, decode
from tests.lab import tools
from tests.lab.layout import CHECKOUT
from tests.unit.plans import DOWNLOADED_IMAGE, HOST_KEY, OWN_ETCD, keys, with_value

EXAMPLES = [CHECKOUT / "Pulumi.dev.yaml", *sorted(CHECKOUT.glob("examples/stacks/*.yaml"))]
CIPHERTEXT = "v1:c2FsdA==:bm90IGZvciB5b3U="
TRICKY = """\
---
x-shared: &shared {k: 1, j: é}
config:
  kubehatch:words: [yes, no, on, y, tRue, "010", 1:30, 1e, =, 1.34.3, 10.0.0.1, "", 4GiB, 0, '2027-01-05']
  kubehatch:others: [1e3, 1.30, .5, +5, ~, null, True, FALSE, 9007199254740993]
  kubehatch:keys: {1: a, true: b, n: c, 1a: d, 1.2.3: e}
  kubehatch:merged: {<<: *shared, k: 2}
  kubehatch:config:long: {form: *shared}
  bare: {secure: 5}
  kubehatch:json: '{"count": 3}'
  kubehatch:block: |
    one
    two
  other:key: left alone
---
"""
SAVED = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def by_pulumi(folder, content):
    (folder / "Pulumi.yaml").write_text("name: kubehatch\nruntime: python\n")
    own = {"PULUMI_BACKEND_URL": folder.as_uri(), "PULUMI_HOME": str(folder / "home"), "PULUMI_CONFIG_PASSPHRASE": ""}
    options = {"cwd": folder, "env": os.environ | own | {"PULUMI_SKIP_UPDATE_CHECK": "true"}, "check": True}
    if not (file := folder / "Pulumi.dev.yaml").exists():
        subprocess.run([tools.BIN / "pulumi", "stack", "init", "dev"], **options)
    file.write_bytes(content)
    config = json.loads(subprocess.run([tools.BIN / "pulumi", "config", "--json"], stdout=-1, **options).stdout)
    return {key[10:]: decode(entry["value"]) for key, entry in config.items() if key.startswith("kubehatch:")}


def reading(settings):
    return read_around(read_stack_file(json.dumps({"config": settings}).encode()))


def refusal(text):
    with pytest.raises(SettingsError) as error:
        read_around(read_stack_file(text.encode()))
    return str(error.value)


def test_the_real_pulumi_reads_the_same_values_however_the_file_is_saved(tmp_path):
    for save in SAVED.values():
        assert read_stack_file(save(TRICKY)) == by_pulumi(tmp_path, save(TRICKY)) == read_stack_file(TRICKY.encode())


@pytest.mark.parametrize(
    "typed", ["010", "08", "0x1F", "1_000", "1_0.5", "2027-01-05", "2027-01-05T01:02:03Z", ".inf", "9" * 19]
)
def test_a_bare_value_that_pulumi_would_rewrite_is_refused(typed):
    assert "controlPlane.labels.a: YAML does not read" in refusal(
        f"config:\n  controlPlane: {{labels: {{a: {typed}}}}}"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("config:\n  protect: true\n  protect: false", "protect: is set twice; the second is on line 3"),
        ("config:\n  protect: true\n  kubehatch:protect: false", "protect: is set twice"),
        ("config:\n  controlPlane: {labels: {1.10: a}}", "does not read this key as typed"),
        ("config:\n  controlPlane: {labels: {a: !!binary aGk=}}", "has a YAML tag on line 2"),
        ("config: {}\n---\nconfig: {protect: true}", "after a `---` line"),
        (
            "config:\n\tprotect: true",
            "line 2, column 1: found character that cannot start any token; indent with spaces",
        ),
        ("config:\n  controlPlane:\n    count:\xa03", "controlPlane: a no-break space follows a colon"),
        ("config:\n  controlPlane: {labels: {a: }}", 'controlPlane.labels.a: has no value; for an empty one, write ""'),
        ("Config:\n  protect: true", "has Config at the top"),
        ("config:\ncontrolPlane: {count: 3}", "has controlPlane at the top"),
        ("config:\n  kubehach:protect: true", "did you mean kubehatch:protect?"),
        ("config:\n  controlPlane: {memory: 4}", "controlPlane.memory: needs a number and a unit"),
        ("config:\n  protec: {secure: x}", "did you mean protect?"),
        ("config:\n  proxy: {url: {secure: x}}\n  controlPlane: {count: 2}", "a quorum needs 1, 3 or 5"),
    ],
)
def test_what_would_be_misread_or_passed_over_is_refused(text, said):
    assert said in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "#" * (MAX_BYTES + 1),
        "a: " + "[" * 500 + "]" * 500,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)),
        "a: &a [*a]",
        "config: {workers: {a: {count: 2000}, b: {count: 2000}}}",
    ],
    ids=["size", "depth", "aliases", "cycle", "nodes"],
)
def test_a_file_past_a_limit_is_refused_within_a_second(text):
    began = time.process_time()
    assert "the limit of" in refusal(text)
    assert time.process_time() - began < 1


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_gives_the_same_plan_however_it_is_saved(example):
    first, *others = (read_around(read_stack_file(save(example.read_text()))).plan for save in SAVED.values())
    assert first.control_planes
    assert all(other == first for other in others)


WINRM = {"password": "x", "caCertificate": keys().ca.certificate}
FULL = {
    "kubernetesVersion": "1.34.3",
    "versions": {"containerd": "1.7.24"},
    "network": {"cidr": "10.9.0.0/24"},
    "controlPlane": {"count": 3},
    "absent": ["controller-03"],
    "workers": {
        "x": {
            "count": 1,
            "extraNics": {"etcd": {"bridge": "b"}},
            "hosts": {"h": {"address": "10.9.0.200", "hostKey": HOST_KEY}},
        },
        "w": {"os": "windows", "hosts": {"w": {"address": "10.9.0.201", "winrm": WINRM}}},
    },
    "proxy": {"url": "http://proxy:3128", "username": "u"},
    "hypervisors": {"local": {"address": "hv.example"}},
    "bastion": {"address": "gate.example"},
    "addons": {"charts": {"etcd": {"source": "./chart"}}, "manifests": {"etcd": {"source": "./objects.yaml"}}},
    "oidc": {"issuer": "https://login.example", "clientId": "kubernetes"},
}


def every_key():
    """Each setting, and each section that holds one."""
    for pattern in patterns():
        key = (
            pattern.replace("workers.*", "workers.x")
            .replace("hosts.*", "hosts.h")
            .replace("hypervisors.*", "hypervisors.local")
            .replace("*", "etcd")
        )
        parts = key.replace("x.nodes.etcd", "x.nodes.x-01").replace("x.hosts.h.winrm", "w.hosts.w.winrm").split(".")
        if parts[0] not in ("controlPlane", "etcd") or len(parts) < 3:
            yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))


def test_any_setting_may_be_encrypted():
    plain = reading(FULL)
    for key in sorted(set(every_key())):
        hidden = reading(with_value(FULL, key, {"secure": CIPHERTEXT}))
        assert hidden.encrypted == [key]
        assert CIPHERTEXT not in repr(hidden)
        assert not hidden.plan or [n.describe() for n in hidden.plan.nodes] == [n.describe() for n in plain.plan.nodes]
        assert compare(hidden, hidden)[2] == []
        assert (found := compare(plain, hidden)[2]), key
        assert not any(change.refused for change in found), key


@pytest.mark.parametrize("key", OWN_ETCD)
def test_each_part_of_your_own_etcd_may_be_encrypted(key):
    assert reading({"etcd": {"existing": OWN_ETCD | {key: {"secure": CIPHERTEXT}}}}).encrypted


def test_a_download_may_have_its_checksum_encrypted():
    assert reading({"image": DOWNLOADED_IMAGE | {"checksum": {"secure": CIPHERTEXT}}}).plan


def test_a_changed_password_rolls_the_nodes_and_hides_no_other_edit():
    old, new = (reading(with_value(FULL, "proxy.password", {"secure": text})) for text in "ab")
    assert {(change.action, change.key) for change in compare(old, new)[2]} == {("reconfigure", "proxy.password")}
    hidden = with_value(FULL, "proxy.url", {"secure": "a"})
    assert [
        change.key for change in compare(reading(hidden), reading(with_value(hidden, "proxy.username", "v")))[2]
    ] == ["proxy"]

"""The parts of the Automation API that need no engine."""

import json
import socket
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from kubehatch.automation import AutomationError, Backup, ChangeRefused, StackLocked
from kubehatch.automation.locks import remove_if_stale
from kubehatch.automation.progress import node_of
from kubehatch.automation.project import Settings
from kubehatch.automation.replacement import stages
from kubehatch.automation.restoration import require_restorable
from kubehatch.automation.state import State
from kubehatch.operations.bundle_redaction import of_cluster, redactor
from kubehatch.operations.doctor import judge_host
from kubehatch.render.downloads import proxy_environment
from kubehatch.spec import Version, parse
from kubehatch.spec.changes import changes, refusals
from tests.lab.waiting import until
from tests.unit.plans import AWKWARD, DOWNLOADED_IMAGE, hosts, keys, plan

THREE = {"controlPlane": {"count": 3}, "workers": {"compute": {"count": 2}}}


@pytest.fixture
def holder():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


def lock(folder, pid, age=0, hostname=None):
    when = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
    content = {"pid": pid, "username": "u", "hostname": hostname or socket.gethostname(), "timestamp": when}
    (file := folder / "lock.json").write_text(json.dumps(content))
    return file


def test_a_lock_stays_while_its_process_lives_and_goes_once_that_is_a_zombie(tmp_path, holder):
    with pytest.raises(StackLocked, match="still running"):
        remove_if_stale(file := lock(tmp_path, holder.pid))
    assert file.exists()
    holder.kill()
    until(lambda: ") Z " in Path(f"/proc/{holder.pid}/stat").read_text(), "the process to end")
    remove_if_stale(file)
    assert not file.exists()


def test_a_lock_goes_if_its_number_is_now_a_younger_programs(tmp_path, holder):
    remove_if_stale(file := lock(tmp_path, holder.pid, age=3600))
    assert not file.exists()


def test_another_machines_lock_is_never_removed(tmp_path):
    with pytest.raises(StackLocked, match="pulumi cancel"):
        remove_if_stale(file := lock(tmp_path, 2**22 + 1, hostname="elsewhere"))
    assert file.exists()


@pytest.mark.parametrize(
    "edit",
    [
        {"image": DOWNLOADED_IMAGE},
        {"workers": {"compute": {"count": 2, "firstAddress": "10.213.0.100"}}},
        {"workers": {"compute": {"count": 2, "disk": "20GiB"}}},
    ],
    ids=["image", "address", "disk"],
)
def test_replacing_each_node_in_turn_reaches_what_up_refuses(edit):
    applied, wanted = plan(THREE), plan(THREE | edit)
    waiting = [change.node for change in changes(applied, wanted) if change.refused]
    assert len(waiting) > 1
    for name in waiting:
        without, again = stages(applied, THREE | edit, name)
        steps = [*changes(applied, without.plan), *changes(without.plan, again.plan)]
        assert [(change.node, change.action) for change in steps] == [(name, "leave"), (name, "join")]
        # After a kill, the state holds either stage.
        assert all(stages(reached.plan, THREE | edit, name)[1].plan == again.plan for reached in (without, again))
        applied = again.plan
    assert (applied, refusals(applied, wanted)) == (wanted, [])


@pytest.mark.parametrize(
    ("settings", "node", "said"),
    [
        (THREE | {"protect": True}, "compute-01", "protect: "),
        ({}, "controller-01", "is its only node"),
        (THREE | {"absent": ["compute-01"]}, "compute-01", "absent: lists compute-01"),
    ],
)
def test_a_replacement_that_must_not_happen_is_refused(settings, node, said):
    with pytest.raises(ChangeRefused, match=said):
        stages(plan(settings), settings, node)


@pytest.mark.parametrize(
    ("settings", "applied", "saved"),
    [
        ({"protect": True}, "1.34.3", "1.34.3"),
        ({}, "1.33.4", "1.33.4"),
        ({}, "1.34.3", "1.32.3"),
        ({}, "1.34.3", "1.35.4"),
    ],
)
def test_a_restore_is_refused_under_protect_and_across_versions(settings, applied, saved):
    with pytest.raises(ChangeRefused):
        require_restorable(plan(settings, kubernetesVersion="1.34.3"), Version.parse(applied), Version.parse(saved))


def test_a_backup_opens_only_whole_and_with_its_passphrase(tmp_path):
    settings = Settings({"proxy": {"password": AWKWARD}}, (("proxy", "password"),))
    saved = Backup(
        "kubehatch", "dev", "2027-01-05T00:00:00+00:00", b"\0etcd" * 99, State({"a": 1}), settings, b"config:"
    )
    (file := tmp_path / "backup").write_bytes(content := saved.encrypted("right"))
    assert content.startswith(b"age-encryption.org/v1\n-> scrypt ")
    assert Backup.read(file, "right") == saved
    with pytest.raises(AutomationError, match="passphrase is wrong"):
        Backup.read(file, "wrong")
    file.write_bytes(content[:60])
    with pytest.raises(AutomationError, match="damaged"):
        Backup.read(file, "right")


def test_a_spec_becomes_settings_with_only_its_passwords_marked():
    typed = {"workers": {"a": {}}, "proxy": {"url": "http://p", "username": "u", "password": AWKWARD}}
    assert Settings.of(parse(typed)) == Settings(typed, (("proxy", "password"),))


def test_a_bundle_hides_secrets_by_value_and_by_shape_and_keeps_the_rest():
    typed = {
        "proxy": {"url": "http://p", "username": "u", "password": AWKWARD},
        "extraArgs": {"etcd": {"a": "hush-hush"}},
    }
    settings = Settings(typed, (("extraArgs", "etcd", "a"),))
    hide = redactor([*settings.secrets(settings.plan), *of_cluster(keys())])
    assert hide(proxy_environment(settings.plan)["http_proxy"]) == "http://[secret]@p"
    for secret in (
        AWKWARD,
        "hush-hush",
        keys().ca.key.strip(),
        keys().ssh_key.private.strip(),
        keys().token("a"),
        *of_cluster(keys()),
    ):
        assert hide(f"before {secret} after") == "before [secret] after"
    assert hide(keys().ca.key[:99]) == "[secret]"
    assert hide("password = 'two words'") == 'password = "[secret]"'
    assert hide(log := f"pulled registry.k8s.io/pause:3.10\n{keys().ca.certificate}") == log


HEALTHY = {
    "architecture": ["x86_64"],
    "systemd": ["yes"],
    "cpus": ["2"],
    "memory": ["4000000"],
    "disk": ["9000000"],
    "device": ["eth0"],
}


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({}, []),
        ({"architecture": ["aarch64"]}, [("FAIL", "system")]),
        ({"cpus": ["1"], "memory": ["1000000"], "disk": ["1000"]}, [("FAIL", "capacity")] * 3),
        ({"device": [""]}, [("FAIL", "network")]),
        ({"route": ["10.100.0.0/16", "0.0.0.0/1"]}, [("warn", "network")]),
        ({"download": ["206 http://m/a", "503 http://m/b"], "registry": ["401 http://r/v2/"]}, []),
        # The workstation fetches the files, so a host needs no way to the mirror.
        ({"download": ["404 http://m/a", "000 http://m/b"]}, [("FAIL", "mirrors")]),
    ],
)
def test_doctor_finds_what_a_host_lacks_and_says_how_to_mend_it(said, expected):
    declared = plan(controlPlane=hosts(a=11), workers={})
    found = [check for check in judge_host(declared, declared.nodes[0], HEALTHY | said, joined=False) if check.finding]
    assert [(check.outcome, check.topic) for check in found] == expected
    assert all("; " in check.finding for check in found)


@pytest.mark.parametrize(
    ("name", "node"), [("c-db-1-join", "db-1"), ("c-db-10+data", "db-10"), ("c-db", "db"), ("c-roster", None)]
)
def test_a_resource_is_traced_to_its_node(name, node):
    assert node_of(f"urn:pulumi:db::p::type::{name}", ["db", "db-1", "db-10"]) == node

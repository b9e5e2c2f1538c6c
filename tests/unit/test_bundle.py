"""A packed step under the real runner, with a script of the test's own and no root."""

import subprocess
import time

import pytest

from kubehatch.transport import Step, bundle
from tests.unit.plans import AWKWARD

TEXTS = [AWKWARD, "", " padded\t", "\n\n", "*", "-n", "$(touch ran)", "a[$(touch ran)]"]


@pytest.fixture
def run(tmp_path):
    def run(script, **inputs):
        packed = bundle.pack("node-1", Step("logs", **inputs))
        subprocess.run("base64 -d | tar -xzm", shell=True, input=packed.encode(), cwd=tmp_path, check=True)
        (tmp_path / "logs.sh").write_text(script)
        return subprocess.run(["bash", tmp_path / "run.sh"], capture_output=True, text=True, timeout=20)

    return run


def test_values_and_lists_arrive_as_typed(run, tmp_path):
    values = {f"V{n}": text for n, text in enumerate(TEXTS)}
    script = r"printf '%s\0' " + " ".join(f'"${name}"' for name in values) + ' "${LIST[@]}" "${#NONE[@]}"'
    done = run(script, values=values | {"LIST": TEXTS, "NONE": []})
    assert done.stdout.split("\0") == [*TEXTS, *TEXTS, "0", ""]
    assert not (tmp_path / "ran").exists()


def test_no_value_is_in_a_childs_environment(run):
    done = run("env", values={"TOKEN": "hunter2"})
    assert "PATH=" in done.stdout
    assert "hunter2" not in done.stdout


def test_files_arrive_whole_and_private(run, tmp_path):
    run("true", files={"/etc/a b/text": AWKWARD, "/etc/binary": bytes(range(256))})
    assert (tmp_path / "files/etc/a b/text").read_text() == AWKWARD
    assert (tmp_path / "files/etc/binary").read_bytes() == bytes(range(256))
    assert (tmp_path / "files/etc/binary").stat().st_mode & 0o777 == 0o600


def test_a_failing_command_ends_the_step_and_is_named_without_its_values(run):
    done = run('true\nfalse "$TOKEN" | cat\necho went on', values={"TOKEN": "hunter2"})
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("node-1: logs: line 2 of logs.sh failed")
    assert "hunter2" not in done.stderr


def test_a_step_and_its_children_end_at_the_deadline_with_what_it_was_doing(run):
    start = time.monotonic()
    done = run("say 'pulling images'\nsleep 60 &\nsleep 60", deadline=1)
    assert done.returncode == 1
    assert "node-1: logs: not done after 1 s; it was: pulling images" in done.stderr
    assert time.monotonic() - start < 5


def test_a_steps_digest_follows_its_inputs_and_not_its_deadline():
    step = Step("logs", {"A": "1", "B": ["2"]}, {"/f": b"x"})
    assert step.digest() == Step("logs", {"B": ["2"], "A": "1"}, {"/f": b"x"}, deadline=5).digest()
    assert step.digest() not in (step.with_values(A="2").digest(), Step("logs", step.values, {"/f": b"y"}).digest())

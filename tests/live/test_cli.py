"""One 1+1 cluster, from its first `kubehatch up` to its destroy. The tests run in order."""

import json
import signal
import subprocess

import psutil
import pytest

from tests.lab import settings
from tests.lab.fleet import Fleet
from tests.lab.stack import Stack

PRINTED = []


@pytest.fixture(scope="module")
def fleet():
    with Fleet() as fleet:
        yield fleet


@pytest.fixture(scope="module")
def stack(fleet, tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("cli"), settings.for_containers(fleet.control_planes(1), fleet.workers(1)))
    stack.kubeconfig.write_text("the user's own")
    return stack


def kubehatch(stack, *arguments, status=0):
    with stack.start("kubehatch", *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        output = process.communicate()[0]
    print(output)
    PRINTED.append(output)
    assert process.returncode == status
    assert "Traceback" not in output
    return output


def reach(stack, line, *arguments):
    """A run that has just printed the line, and its engine."""
    process = stack.start("kubehatch", *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    seen = []
    for printed in process.stdout:
        seen.append(printed)
        if printed.rstrip().endswith(line):
            print("".join(seen))
            return process, psutil.Process(process.pid).children()[0]
    pytest.fail("".join(seen))


def kill(process, engine):
    for member in (process, *engine.children(recursive=True), engine):
        member.kill()
    process.communicate()


def uid(stack, node):
    return stack.get("node", node)["metadata"]["uid"]


def test_up_leaves_a_live_run_alone_and_finishes_a_killed_one(stack):
    process, engine = reach(stack, "compute-01: join", "up", "--yes")
    engine.send_signal(signal.SIGSTOP)
    assert "another kubehatch run" in kubehatch(stack, "up", "--yes", status=1)
    process.kill()
    assert f"(pid {engine.pid}), which is still running" in kubehatch(stack, "up", "--yes", status=1)
    kill(process, engine)

    output = kubehatch(stack, "up", "--yes")
    assert "removed the lock of a run that was killed" in output
    assert "pending_operations" not in stack.pulumi("stack", "export")
    assert stack.kubeconfig.read_text() == "the user's own"
    own = stack.folder / ".kubehatch" / "dev.kubeconfig"
    assert f"export KUBECONFIG={own}" in output
    assert own.stat().st_mode & 0o777 == 0o600
    stack.environment["KUBECONFIG"] = str(own)
    assert stack.ready_nodes() == {"controller-01", "compute-01"}
    record = json.loads(max(stack.folder.glob(".kubehatch/dev.runs/*.json")).read_text())
    assert record["outcome"] == "succeeded"
    assert ("compute-01", "join") in {(step["node"], step["step"]) for step in record["steps"]}


def test_a_killed_replace_can_run_again_and_never_edits_the_stack_file(stack):
    before, text = uid(stack, "compute-01"), stack.file.read_text()
    kill(*reach(stack, "compute-01: reset", "replace", "compute-01", "--yes"))
    assert stack.file.read_text() == text
    kubehatch(stack, "replace", "compute-01", "--yes")
    assert uid(stack, "compute-01") != before
    assert stack.ready_nodes() == {"controller-01", "compute-01"}
    stack.expect_no_changes()


def test_protect_refuses_a_replace_and_a_destroy(stack):
    stack.configure(protect=True)
    assert "error: protect: " in kubehatch(stack, "replace", "compute-01", "--yes", status=2)
    assert "error: protect: " in kubehatch(stack, "destroy", "--yes", status=2)
    stack.configure(protect=None)
    assert stack.ready_nodes() == {"controller-01", "compute-01"}


def test_destroy_asks_first_and_then_frees_the_hosts(stack, fleet):
    assert "--yes: is needed" in kubehatch(stack, "destroy", status=2)
    kubehatch(stack, "destroy", "--yes")
    assert not json.loads(stack.pulumi("stack", "export"))["deployment"].get("resources")
    for name in ("controller-01", "compute-01"):
        assert not fleet[name].run("find", "/etc/kubernetes", "-name", "kubelet.conf", check=False)

"""The SSH transport against a server of the test's own, on loopback."""

import socket
import threading
import time
from contextlib import closing
from dataclasses import replace

import paramiko
import pytest

from kubehatch.transport import Step, StepFailed, Unreachable, bundle
from kubehatch.transport.ssh import SshConnection, SshTarget, load_private_key
from tests.unit.plans import keys
from tests.unit.ssh_server import SshServer

STEP = Step("logs", {"TOKEN": "hunter2"}, deadline=5)


class Host(SshServer):
    """Lets `admin` in with the cluster's key, and answers a command with `answer`."""

    logins, answer = 0, (b"", b"", 0)

    def check_auth_publickey(self, username, key):
        self.logins += 1
        known = username == "admin" and key.get_base64() in keys().ssh_key.public
        return paramiko.AUTH_SUCCESSFUL if known else paramiko.AUTH_FAILED

    def reply(self, channel, command):
        self.received = (command.decode(), channel.makefile("rb").read().decode())
        if not self.answer:
            channel.get_transport().close()
            return
        output, errors, status = self.answer
        channel.sendall_stderr(errors)
        channel.sendall(output)
        channel.send_exit_status(status)
        channel.close()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


@pytest.fixture
def host(listener):
    with Host(listener, "node-1") as server:
        yield server


@pytest.fixture
def target(listener):
    return SshTarget("node-1", *listener.getsockname(), "admin", keys().host_key("node-1").public, keys().ssh_key[1])


def run(target, patience=5):
    with closing(SshConnection(target)) as connection:
        connection.open(patience)
        return connection.run(STEP)


def test_a_step_travels_on_standard_input_and_its_output_comes_back(host, target):
    host.answer = ("é\n".encode(), b"a warning", 0)
    assert run(target) == "é\n"
    assert host.received == (bundle.command(), bundle.pack("node-1", STEP))


def test_a_failed_step_names_the_node_the_step_and_the_cause_once(host, target):
    host.answer = (b"", b"node-1: logs: no space left\n", 1)
    with pytest.raises(StepFailed, match=r"^node-1: logs: no space left$"):
        run(target)


def test_a_step_that_writes_more_errors_than_the_channel_holds_still_ends(host, target):
    host.answer = (b"done", b"x" * 3_000_000, 0)
    assert run(target) == "done"


def test_a_connection_that_ends_in_mid_step_is_no_success(host, target):
    host.answer = None
    with pytest.raises(Unreachable, match="node-1: logs: the connection"):
        run(target)


@pytest.mark.parametrize(
    ("wrong", "cause", "logins"),
    [
        ({"host_key": keys().host_key("other").public}, "which is not the pinned one", 0),
        ({"host_key": "ecdsa-sha2-nistp256 AAAA"}, "does not match the pinned ecdsa", 0),
        ({"user": "guest"}, "refused the key for the user guest", 1),
        ({"private_key": keys().host_key("other").private}, "refused the key for the user admin", 1),
        ({"private_key": None}, "refused the SSH agent's 0 keys", 0),
    ],
    ids=["host key", "kind of host key", "user", "key", "no agent"],
)
def test_a_wrong_key_or_login_is_refused_at_once(host, target, monkeypatch, wrong, cause, logins):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    with pytest.raises(StepFailed, match=f"node-1: connect: .*{cause}") as failure:
        run(replace(target, **wrong))
    assert not isinstance(failure.value, Unreachable)
    assert (len(host.transports), host.logins) == (1, logins)


def test_a_vm_that_is_still_booting_is_tried_again_but_never_trusted(host, target):
    with pytest.raises(Unreachable, match="not the pinned one"):
        run(replace(target, host_key=keys().host_key("other").public, first_boot=True), patience=0.6)
    assert len(host.transports) > 1
    assert not host.logins


def test_a_port_that_accepts_and_says_nothing_ends_near_the_deadline(target):
    start = time.monotonic()
    with pytest.raises(Unreachable, match=r"node-1: connect: no SSH session with 127.0.0.1 port \d+: \w"):
        run(target, patience=0.1)
    assert time.monotonic() - start < 5


def test_a_port_that_hangs_up_is_reported_as_that(target, listener):
    def hang_up():
        with listener.accept()[0] as connection:
            connection.sendall(b"SSH-2.0-test\r\n")
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(4096):
                pass

    threading.Thread(target=hang_up, daemon=True).start()
    with pytest.raises(Unreachable, match="it hung up"):
        run(target, patience=0)


def test_a_port_that_refuses_is_unreachable(target):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match=r"no answer from 127.0.0.1 .*refused"):
            run(replace(target, port=bound.getsockname()[1]), patience=0.1)


def test_a_public_key_is_not_taken_for_a_private_one():
    with pytest.raises(ValueError, match="not an ed25519, ECDSA or RSA private key"):
        load_private_key(keys().ssh_key.public)

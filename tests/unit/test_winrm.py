"""The WinRM transport: real pywinrm against a stand-in listener on this machine, and real PowerShell behind it."""

import json
import socket
import threading
import time
from contextlib import suppress

import paramiko
import pytest

from kubehatch.operations.pki import Keys
from kubehatch.transport import Step, StepFailed, Unreachable, winrm, winrm_bundle
from kubehatch.transport.dialing import relay
from kubehatch.transport.ssh import SshTarget, load_private_key
from tests.lab.windows import drive
from tests.lab.windows.loopback import Loopback, free_port

KEYS = Keys.generate("ECDSA-P256")
TEXTS = ["", "two  words", 'a "quoted" word', "C:\\a b\\", '\\"', "$(id) `x` %PATH% ; & '", "line\nbreak", "é€😀"]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Loopback(tmp_path_factory.mktemp("drive"), names=["127.0.0.1", "win.example"]) as running:
        yield running


@pytest.fixture
def step(monkeypatch):
    """Makes a step of the test's own script."""

    def make(text, values=frozendict(), **options):
        shipped = winrm_bundle.script
        monkeypatch.setattr(winrm_bundle, "script", lambda path: text if path == "probe.ps1" else shipped(path))
        return Step("probe", values, **options)

    return make


def connect(host, patience=0, **changes):
    connection = host.connect(**changes)
    try:
        connection.open(patience)
    finally:
        connection.close()


def test_any_text_reaches_a_program_as_typed_and_any_size_arrives_whole(host, step):
    script = f"# {'long ' * 20_000}\nInstall-Files\nInvoke-Native '/usr/bin/printf' (@('%s|') + $In.TEXTS + $In.SECRET)"
    content = bytes(range(256)) * 2000
    said = host.run(step(script, {"TEXTS": TEXTS, "SECRET": "2027-01-05T10:00:00Z"}, files={"C:/new/file": content}))
    assert said.split("|")[:-1] == [*TEXTS, "2027-01-05T10:00:00Z"]
    assert (host.drive / "new/file").read_bytes() == content
    # Every step has the same command line, so no value is ever in a process list.
    assert [event for event in host.events() if event.startswith("command")][-1][8:] == " ".join(winrm_bundle.command())
    assert host.state("shells") == 0


def test_a_program_that_fails_fails_the_step_with_its_exit_code_and_its_words(host, step):
    script = """Invoke-Native '/bin/sh' '-c', 'echo only a warning >&2'
    Invoke-Native '/bin/sh' '-c', 'echo it broke >&2; exit 7'
    Save-Text 'C:/went-on' 'yes'"""
    with pytest.raises(StepFailed, match=r"^win-01: probe: sh -c failed \(exit code 7\): it broke$"):
        host.run(step(script))
    assert not (host.drive / "went-on").exists()


def test_a_cmdlet_with_a_parameter_that_it_lacks_fails_the_step_with_the_line(host, step):
    with pytest.raises(StepFailed, match=r"parameter name 'Restart'.*in: New-Service -Name a -Restart"):
        host.run(step("New-Service -Name a -Restart"))


def test_a_step_past_its_deadline_is_ended_and_says_what_it_was_doing(host, step, monkeypatch):
    monkeypatch.setattr(winrm, "_GRACE", 0)
    monkeypatch.setattr(winrm, "_POLL_SECONDS", 1)
    with pytest.raises(StepFailed, match=r"not done after 2 s; it was: (dawdling|starting)") as failure:
        host.run(step("Show-Progress 'dawdling'; Start-Sleep 600", deadline=2))
    assert not isinstance(failure.value, Unreachable) and host.state("shells") == 0


def test_after_a_dropped_connection_the_first_run_ends_before_the_second_begins(host, step):
    script = """Lock-Host
    $earlier = Read-Text 'C:/runs'
    Save-Text 'C:/runs' "$earlier<"
    if (-not $earlier) {
        Save-Text 'C:/lab/outage.json' ([DateTimeOffset]::UtcNow.ToUnixTimeMilliseconds() / 1000 + 0.3)
        Show-Progress 'cutting'
        Start-Sleep -Milliseconds 1500
    }
    Save-Text 'C:/runs' "$(Read-Text 'C:/runs')>"
    Read-Text 'C:/runs'"""
    assert host.run(step(script)) == "<><>\n"
    assert host.state("shells") == 0


def test_a_wrong_password_is_refused_at_once_and_never_tried_twice(host):
    with pytest.raises(StepFailed, match=r"win-01: connect: 127.0.0.1 port \d+ refused the password of Administrator"):
        connect(host, patience=60, password="wrong", first_boot=True)
    assert host.events().count("refused a login") == 1


@pytest.mark.parametrize("change", [{"ca_certificate": KEYS.ca.certificate}, {"server_name": "other.example"}])
def test_a_certificate_of_another_ca_or_for_another_name_is_refused_at_once(host, change, monkeypatch, tmp_path):
    (tmp_path / "bundle.pem").write_text(drive.authority().certificate)
    for variable in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.setenv(variable, str(tmp_path / "bundle.pem"))
    with pytest.raises(StepFailed, match="is not trusted") as failure:
        connect(host, patience=60, **change)
    assert not isinstance(failure.value, Unreachable)


def test_a_new_vms_own_certificate_is_waited_out_but_never_accepted(host):
    with pytest.raises(Unreachable, match=r"is not trusted.*gave up"):
        connect(host, patience=0.2, ca_certificate=KEYS.ca.certificate, first_boot=True)


def test_a_certificate_for_a_name_and_a_pinned_certificate_are_accepted_and_no_proxy_is_used(host, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    connect(host, server_name="win.example")
    connect(host, ca_certificate=(host.drive / "lab/listener.pem").read_text().partition("-----BEGIN EC")[0])


def test_a_host_that_is_off_is_unreachable(host):
    started = time.monotonic()
    with pytest.raises(Unreachable, match=r"no WinRM session with 127.0.0.1 port \d+: Connection refused"):
        connect(host, port=free_port())
    assert time.monotonic() - started < 3


def test_powershells_own_errors_are_made_readable():
    xml = (
        '<Objs Version="1.1.0.1"><Obj S="progress"/><S S="Error">a &lt;b&gt;_x000D__x000A_</S><S S="Error">c</S></Objs>'
    )
    assert winrm._split(f"progress: one\n#< CLIXML\r\n{xml}".encode()) == ("one", "a <b>\nc")


class JumpServer(paramiko.ServerInterface):
    """An SSH server behind which one address, which exists nowhere else, is the stand-in."""

    def __init__(self, guest_port):
        self.listener, self.guest_port = socket.create_server(("127.0.0.1", 0)), guest_port
        threading.Thread(target=self._serve, daemon=True).start()

    def get_allowed_auths(self, username):
        return "publickey"

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key.get_base64() in KEYS.ssh_key.public else paramiko.AUTH_FAILED

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        return paramiko.OPEN_SUCCEEDED if destination == ("win.example", 5986) else paramiko.OPEN_FAILED_CONNECT_FAILED

    def _serve(self):
        with (
            suppress(OSError, EOFError, paramiko.SSHException),
            paramiko.Transport(self.listener.accept()[0]) as session,
        ):
            session.add_server_key(load_private_key(KEYS.host_key("jump").private))
            session.start_server(server=self)
            while channel := session.accept(10):
                guest = socket.create_connection(("127.0.0.1", self.guest_port))
                threading.Thread(target=relay, args=(guest, channel), daemon=True).start()


@pytest.fixture
def behind(host):
    with (server := JumpServer(host.port)).listener:

        def changes(host_key="jump", port=5986):
            keys = KEYS.host_key(host_key).public, KEYS.ssh_key.private
            jump = SshTarget("hypervisor", "127.0.0.1", server.listener.getsockname()[1], "root", *keys)
            return {"address": "win.example", "port": port, "jump": jump}

        yield changes


def test_a_guest_behind_a_jump_host_is_reached_with_its_certificate_verified(host, step, behind):
    assert json.loads(host.run(step("$In.WORD.Length", {"WORD": "x" * 300_000}), **behind())) == 300_000


def test_a_jump_host_with_another_key_is_refused(host, behind):
    with pytest.raises(StepFailed, match=r"hypervisor: connect: .* not the pinned one"):
        connect(host, patience=60, **behind(host_key="another"))


def test_a_guest_that_the_jump_host_cannot_reach_is_unreachable(host, behind):
    with pytest.raises(Unreachable, match="hypervisor cannot reach it"):
        connect(host, **behind(port=5987))

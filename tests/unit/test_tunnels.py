"""The ways of other programs through SSH, against servers of the test's own, on loopback."""

import json
import shlex
import socket
import subprocess
import threading
from contextlib import suppress

import paramiko
import pytest

from kubehatch.operations import tunnels
from kubehatch.render import access
from kubehatch.transport.dialing import relay
from kubehatch.transport.programs import Programs
from kubehatch.transport.ssh import SshTarget
from tests.unit.plans import AWKWARD, HOST_KEY, keys, plan
from tests.unit.ssh_server import SshServer


class Server(SshServer):
    """Runs commands for real. Every port that it is asked for echoes."""

    def __init__(self, listener):
        super().__init__(listener, "jump")
        self.asked = []

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_direct_tcpip_request(self, chanid, origin, destination):
        self.asked.append(destination)
        threading.Thread(target=self._echo, daemon=True).start()
        return paramiko.OPEN_SUCCEEDED

    def _echo(self):
        with self.transports[-1].accept(5) as channel:
            channel.sendall(channel.makefile("rb").read())

    def reply(self, channel, command):
        done = subprocess.run(command, shell=True, input=channel.makefile("rb").read(), capture_output=True)
        channel.sendall(done.stdout)
        channel.send_exit_status(done.returncode)
        channel.close()


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener, Server(listener) as running:
        yield running


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def doors(server, tmp_path):
    (tmp_path / "key").write_text(keys().ssh_key.private)

    def doors(host_key="jump"):
        login = {"hostKey": keys().host_key(host_key).public, "ssh": {"port": server.port, "key": "key"}}
        [door] = tunnels.to_segment(plan(hypervisors={"far": {"address": "127.0.0.1"} | login}), "0").values()
        return {str(free_port()): door}

    return doors


def exchange(port, data):
    with socket.create_connection(("127.0.0.1", int(port)), 10) as client, suppress(ConnectionResetError):
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").read()
    return b""


def test_a_port_leads_to_the_endpoint_while_it_is_open_and_a_second_opener_leaves_it_be(server, doors, tmp_path):
    [port] = wanted = doors()
    with tunnels.opened(wanted, tmp_path, print) as busy:
        with tunnels.opened(wanted, tmp_path, print) as busy_again:
            assert (busy, busy_again) == ([], [port])
        assert exchange(port, b"x" * 3_000_000) == b"x" * 3_000_000
    assert server.asked == [("10.213.0.10", 6443)]
    with pytest.raises(ConnectionRefusedError):
        exchange(port, b"")


def test_nothing_passes_a_hypervisor_with_another_host_key(server, doors, tmp_path):
    [port], said = (wanted := doors(host_key="another")), []
    with tunnels.opened(wanted, tmp_path, said.append):
        assert exchange(port, b"secret") == b""
    assert "which is not the pinned one" in said[0]
    assert not server.asked


def test_a_socket_in_a_deep_folder_takes_a_stale_ones_place_and_goes_at_the_end(tmp_path, monkeypatch):
    (folder := tmp_path / ("deep" * 30) / ".kubehatch").mkdir(parents=True)
    [name] = wanted = tunnels.to_libvirt(plan(hypervisors={"far": {"address": "far", "ssh": {"port": 23}}}), "dev")
    (folder.parent / name).touch()
    with tunnels.opened(wanted, folder.parent, print), socket.socket(socket.AF_UNIX) as client:
        monkeypatch.chdir(folder.parent)
        client.connect(name)
    assert [file.name for file in folder.iterdir()] == [".gitignore"]


def test_an_end_that_does_not_read_holds_up_nothing_that_it_writes():
    (client, near), (far, target) = socket.socketpair(), socket.socketpair()
    with client, target:
        threading.Thread(target=relay, args=(near, far), daemon=True).start()
        client.setblocking(False)
        with suppress(BlockingIOError):
            while True:
                client.send(b"x" * 65536)
        target.sendall(b"answer")
        client.settimeout(5)
        assert client.recv(6) == b"answer"


def test_a_programs_words_and_its_input_arrive_as_typed(server):
    target = SshTarget("far", "127.0.0.1", server.port, "root", keys().host_key("jump").public, keys().ssh_key.private)
    for host in (Programs("far", target), Programs("near")):
        assert host("sh", "-c", 'printf "%s|" "$@"; cat', "sh", AWKWARD, "", stdin="rest") == f"{AWKWARD}||rest"


@pytest.mark.parametrize(
    ("more", "uri"),
    [
        ({}, "qemu+ssh://root@far/system?sshauth=agent"),
        ({"ssh": {"user": "a@b", "key": "my key&"}}, "qemu+ssh://a%40b@far/system?sshauth=privkey&keyfile=my+key%26"),
        ({"hostKey": HOST_KEY}, "qemu+ssh://root@far/system?sshauth=agent&knownhosts=.kubehatch%2Fdev."),
        ({"ssh": {"port": 2222}}, "qemu+unix:///system?socket=.kubehatch%2Fdev."),
    ],
)
def test_the_provider_dials_by_itself_where_it_can_and_never_skips_the_host_key(more, uri):
    found = tunnels.provider_uri(plan(hypervisors={"far": {"address": "far"} | more}).stations["far"], "dev")
    assert found.startswith(uri) and "verify" not in found


def test_ssh_reads_both_jumps_from_the_config_and_from_the_inventory(tmp_path):
    gate = {"address": "gate.example", "hostKey": HOST_KEY, "ssh": {"key": "/keys/100% mine"}}
    site = plan(hypervisors={"far": {"address": "far.example"}}, bastion=gate)

    def seen(*arguments):
        said = subprocess.check_output(["ssh", "-G", *arguments], text=True, stdin=subprocess.DEVNULL)
        return dict(line.split(" ", 1) for line in said.splitlines())

    (config := tmp_path / "config").write_text(access.ssh_config(site, {"compute-01": HOST_KEY}))
    far = seen("-F", config, seen("-F", config, "compute-01")["proxyjump"])
    bastion = seen("-F", config, far["proxyjump"])
    words = shlex.split(access.ssh_variables(site.workers[0], HOST_KEY)["ansible_ssh_common_args"])
    far_again = seen(*shlex.split(seen(*words, "node")["proxycommand"].replace("%%", "%"))[1:])
    bastion_again = seen(*shlex.split(far_again["proxycommand"].replace("%%", "%"))[1:])
    for options in (far, far_again):
        assert (options["hostname"], options["stricthostkeychecking"]) == ("far.example", "true")
    for options in (bastion, bastion_again):
        assert options["hostname"] == "gate.example" and HOST_KEY in options["knownhostscommand"]
        assert options["identityfile"] == "/keys/100%% mine"
    assert json.dumps(words).count("-W") == 2

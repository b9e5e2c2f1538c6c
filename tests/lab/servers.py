"""More servers at the site's address, each for as long as a test wants it."""

import base64
import contextlib
import json
import socket
import ssl
import subprocess
import tempfile
import threading
from datetime import timedelta
from functools import cache
from http import HTTPStatus
from ipaddress import IPv4Address
from pathlib import Path

import bcrypt

from kubehatch.operations.pki import Keys
from tests.lab import mirror_server
from tests.lab.layout import SERVER, STATE
from tests.lab.waiting import until


@cache
def authority():
    """The private CA of every server here that has a login."""
    return Keys.generate("ECDSA-P256").ca


@contextlib.contextmanager
def registry(storage, port, login=None):
    """docker-registry. With a user name and a password, it also takes only TLS. Yields its address."""
    with _folder() as folder:
        reading = {"readonly": {"enabled": True}, "uploadpurging": {"enabled": False}}
        settings = {
            "version": "0.1",
            "log": {"level": "error"},
            "http": {"addr": f"{SERVER}:{port}"},
            "storage": {"filesystem": {"rootdirectory": str(storage)}, "maintenance": reading},
        }
        if login:
            (folder / "users").write_bytes(
                b"%s:%s" % (login[0].encode(), bcrypt.hashpw(login[1].encode(), bcrypt.gensalt(4)))
            )
            settings["auth"] = {"htpasswd": {"realm": "lab", "path": str(folder / "users")}}
            settings["http"]["tls"] = dict.fromkeys(("certificate", "key"), str(_certificate(folder)))
        (folder / "settings.yml").write_text(json.dumps(settings))
        with _running(["/usr/bin/docker-registry", "serve", folder / "settings.yml"], port, folder / "log"):
            yield f"{'https' if login else 'http'}://{SERVER}:{port}"


@contextlib.contextmanager
def guarded_mirror(folders, port, login):
    """The mirror behind TLS and a login. Yields its address."""

    class Handler(mirror_server.Handler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {base64.b64encode(':'.join(login).encode()).decode()}":
                super().do_GET()
            else:
                self._answer(HTTPStatus.UNAUTHORIZED, 0, {"WWW-Authenticate": 'Basic realm="lab"'})

    with _folder() as folder, mirror_server.Server(folders, port, Handler) as server:
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(_certificate(folder))
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://{SERVER}:{port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def proxy(port, login):
    """tinyproxy. Yields its address, and the path of its log."""
    with _folder() as folder:
        (folder / "settings").write_text(
            f"Listen {SERVER}\nPort {port}\nBasicAuth {' '.join(login)}\nLogLevel Connect\n"
        )
        with _running(["/usr/bin/tinyproxy", "-d", "-c", folder / "settings"], port, folder / "log"):
            yield f"http://{SERVER}:{port}", folder / "log"


@contextlib.contextmanager
def refused(*ports, only_to_hosts=False):
    """The site's firewall turns away whoever calls these ports."""
    source = ["--in-interface", "hosts"] * only_to_hosts
    with contextlib.ExitStack() as rules:
        for port in ports:
            rule = ["INPUT", *source, "--protocol", "tcp", "--dport", str(port), "--jump", "REJECT"]
            subprocess.run(["iptables", "--insert", *rule], check=True)
            rules.callback(subprocess.run, ["iptables", "--delete", *rule], check=True)
        yield


@contextlib.contextmanager
def _folder():
    with tempfile.TemporaryDirectory(dir=STATE) as name:
        yield Path(name)


def _certificate(folder):
    issued = authority().issue("lab", timedelta(days=1), serving=[IPv4Address(SERVER), "mirror.lab"])
    (path := folder / "server.pem").write_text(issued.certificate + issued.key)
    return path


@contextlib.contextmanager
def _running(argv, port, log):
    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex((SERVER, port)) == 0

    with log.open("w") as output, subprocess.Popen(argv, env={}, stdout=output, stderr=output) as process:
        try:
            until(listens, f"{argv[0]} to listen")
            yield
        finally:
            process.kill()

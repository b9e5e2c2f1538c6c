"""Opening an SSH connection with the official plugin's retries, and failing in the words of Go's libraries."""

import contextlib
import io
import itertools
import math
import os
import socket
import time

import paramiko
from paramiko.agent import AgentSSH

_KEY_TYPES = (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey)


class Failure(Exception):
    """An error for the engine to show as it is."""


class Dialer:
    """Dials for one operation. Whatever it opens is closed with the ExitStack `resources`."""

    def __init__(self, resources, log, cancelled, timeout):
        self._resources = resources
        self._log = log
        self._cancelled = cancelled
        self._deadline = time.monotonic() + (timeout or math.inf)

    def connect(self, connection):
        login = _Login(connection, self._resources)
        if "proxy" not in connection:
            return self._retry("Dial", connection, lambda: login.over(_tcp(connection)))
        try:
            proxy = connection["proxy"]
            proxy_login = _Login(proxy, self._resources)
            hop = self._retry("Dial proxy", proxy, lambda: proxy_login.over(_tcp(proxy)))
            tunnel = self._retry("Dial from proxy", connection, lambda: _tunnel(hop, connection))
            # As in the official plugin, every handshake uses this one tunnel, which the first failure closes.
            return self._retry("Dial", connection, lambda: login.over(tunnel))
        except Failure as failure:
            raise Failure(f"proxy: {failure}") from None

    def _retry(self, label, connection, attempt):
        limit, pause = int(connection["dialErrorLimit"]), 0.1
        for failures in itertools.count():
            try:
                return attempt()
            except Failure as failure:
                if 0 <= limit <= failures:
                    raise Failure(f"after {failures} failed attempts: {failure}") from None
            self._log(f"{label} {failures + 1}/{'inf' if limit == -1 else limit} failed: retrying")
            if self._cancelled.wait(min(pause, self._deadline - time.monotonic())):
                raise Failure("context canceled")
            if time.monotonic() >= self._deadline:
                raise Failure("context deadline exceeded")
            pause = min(pause * 1.5, 5)
        raise AssertionError


class _Login:
    """One hop's credentials. A fault in them fails at once, with no retry."""

    def __init__(self, connection, resources):
        self._connection = connection
        self._resources = resources
        self._host_key = _host_key(connection["hostKey"]) if "hostKey" in connection else None
        self._keys = [_private_key(connection)] if "privateKey" in connection else []
        if path := connection.get("agentSocketPath") or os.environ.get("SSH_AUTH_SOCK"):
            agent = resources.enter_context(contextlib.closing(_Agent(path)))
            # Go's client tries each method once, so the agent's keys count only when there is no other.
            self._keys = self._keys or list(agent.get_keys())

    def over(self, stream):
        transport = paramiko.Transport(stream)
        # The official plugin puts no limit on a handshake.
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = 3600
        try:
            self._handshake(transport)
        except (paramiko.SSHException, OSError, EOFError, Failure) as error:
            transport.close()
            raise Failure(f"ssh: handshake failed: {error if isinstance(error, Failure) else 'EOF'}") from None
        self._resources.callback(transport.close)
        return transport

    def _handshake(self, transport):
        if self._host_key and self._host_key.get_name() in transport.get_security_options().key_types:
            transport.get_security_options().key_types = [self._host_key.get_name()]
        try:
            transport.start_client()
        except paramiko.ssh_exception.IncompatiblePeer:
            raise Failure("ssh: no common algorithm for host key") from None
        if self._host_key and transport.get_remote_server_key().asbytes() != self._host_key.asbytes():
            raise Failure("ssh: host key mismatch")

        attempts = [("publickey", transport.auth_publickey, key) for key in self._keys]
        if "password" in self._connection:
            attempts.append(("password", transport.auth_password, self._connection["password"]))
        for _, authenticate, credential in attempts:
            with contextlib.suppress(paramiko.AuthenticationException):
                authenticate(self._connection["user"], credential)
                return
        methods = " ".join(dict.fromkeys(["none", *(method for method, _, _ in attempts)]))
        raise Failure(f"ssh: unable to authenticate, attempted methods [{methods}], no supported methods remain")


class _Agent(AgentSSH):
    """paramiko's own Agent finds its socket only in the environment."""

    def __init__(self, path):
        super().__init__()
        stream = socket.socket(socket.AF_UNIX)
        try:
            stream.connect(path)
        except OSError as error:
            stream.close()
            raise Failure(f"dial unix {path}: connect: {error.strerror.lower()}") from None
        self._connect(stream)

    def close(self):
        self._close()


def _host_key(line):
    try:
        blob = paramiko.PublicBlob.from_string(line.strip())
        return paramiko.PKey.from_type_string(blob.key_type, blob.key_blob)
    except ValueError, paramiko.SSHException, paramiko.UnknownKeyType:
        raise Failure("failed to parse host key: ssh: no key found") from None


def _private_key(connection):
    for kind in _KEY_TYPES:
        try:
            return kind.from_private_key(io.StringIO(connection["privateKey"]), connection.get("privateKeyPassword"))
        except paramiko.PasswordRequiredException:
            raise Failure("ssh: this private key is passphrase protected") from None
        except paramiko.SSHException, ValueError:
            continue
    raise Failure("ssh: no key found")


def _tcp(connection):
    host, port = connection["host"], int(connection["port"])
    endpoint = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        stream = socket.create_connection((host, port), timeout=connection["perDialTimeout"] or None)
    except socket.gaierror:
        raise Failure(f"dial tcp: lookup {host}: no such host") from None
    except TimeoutError:
        raise Failure(f"dial tcp {endpoint}: i/o timeout") from None
    except OSError as error:
        raise Failure(f"dial tcp {endpoint}: connect: {error.strerror.lower()}") from None
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return stream


def _tunnel(hop, connection):
    try:
        return hop.open_channel("direct-tcpip", (connection["host"], int(connection["port"])), ("0.0.0.0", 0))
    except paramiko.ChannelException as error:
        raise Failure(f"ssh: rejected: {error.text.lower()}") from None
    except paramiko.SSHException, OSError, EOFError:
        raise Failure("EOF") from None

"""An SSH server of the test's own, on loopback."""

import socket
import threading
from contextlib import suppress

import paramiko

from kubehatch.transport.ssh import load_private_key
from tests.unit.plans import keys


class SshServer(paramiko.ServerInterface):
    """It has the host key of the node `name`. A subclass says who may log in, and gives `reply` to a command."""

    def __init__(self, listener, name):
        self.listener, self.name, self.transports = listener, name, []
        self.port = listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        for transport in self.transports:
            transport.close()

    def _serve(self):
        with suppress(OSError):
            while True:
                self.transports.append(transport := paramiko.Transport(self.listener.accept()[0]))
                transport.add_server_key(load_private_key(keys().host_key(self.name).private))
                transport.start_server(threading.Event(), self)

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        threading.Thread(target=self.reply, args=[channel, command], daemon=True).start()
        return True

"""A WinRM listener: HTTPS, NTLM bound to the channel, and the remote shell of [MS-WSMV], with Windows' limits."""

import base64
import contextlib
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import spnego
import system
from cryptography import x509
from system import DRIVE, LAB, SETTINGS

SHELL = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"
MAX_COMMAND_LINE = 8191
MAX_ENVELOPE = 153600
MAX_SHELLS = 30
TIMED_OUT, NO_SUCH_SHELL, QUOTA = 2150858793, 2150858843, 2150859173
ENDED_BY_SHUTDOWN = 0x40010004
ENVELOPE = (
    '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"'
    ' xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"'
    f' xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="{SHELL}">'
    "<s:Header><a:RelatesTo>{}</a:RelatesTo></s:Header><s:Body>{}</s:Body></s:Envelope>"
)
shells = {}


class Fault(Exception):
    def body(self):
        code, reason = self.args
        return (
            f"<s:Fault><s:Reason><s:Text>{escape(reason)}</s:Text></s:Reason><s:Detail>"
            f'<f:WSManFault xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault" Code="{code}"/>'
            "</s:Detail></s:Fault>"
        )


class Command:
    def __init__(self, line):
        system.note(f"command {line}")
        program, *arguments = system.split_command_line(line)
        argv = [DRIVE / "Windows/System32" / program, *arguments]
        if len(line) > MAX_COMMAND_LINE:
            argv = ["sh", "-c", "echo The command line is too long. >&2; exit 1"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(argv, start_new_session=True, **pipes)
        self.unread, self.open, self.changed = {"stdout": b"", "stderr": b""}, 2, threading.Condition()
        for name in self.unread:
            threading.Thread(target=self._collect, args=(name,), daemon=True).start()

    def _collect(self, name):
        while True:
            data = getattr(self.process, name).read1()
            with self.changed:
                self.unread[name] += data
                self.open -= not data
                self.changed.notify_all()
            if not data:
                return

    def receive(self, seconds):
        with self.changed:
            if not self.changed.wait_for(lambda: any(self.unread.values()) or not self.open, seconds):
                raise Fault(TIMED_OUT, "The WS-Management service cannot complete the operation within the time")
            body = ""
            for name, data in self.unread.items():
                body += f'<rsp:Stream Name="{name}">{base64.b64encode(data[:48000]).decode()}</rsp:Stream>'
                self.unread[name] = data[48000:]
            if self.open or any(self.unread.values()):
                return body
        code = status if (status := self.process.wait()) >= 0 else ENDED_BY_SHUTDOWN
        done = f'State="{SHELL}/CommandState/Done"'
        return f"{body}<rsp:CommandState {done}><rsp:ExitCode>{code}</rsp:ExitCode></rsp:CommandState>"

    def end(self):
        with contextlib.suppress(ProcessLookupError):
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)


def serve(request):
    action = request.findtext(".//{*}Action").rpartition("/")[2]
    if action == "Create":
        if len(shells) >= MAX_SHELLS:
            raise Fault(QUOTA, "This user is allowed a maximum number of 30 concurrent shells")
        shells[shell := str(uuid.uuid4())] = {}
        system.save("shells", len(shells))
        return f'<w:Selector Name="ShellId">{shell}</w:Selector>'
    if (commands := shells.get(shell := request.findtext(".//{*}Selector"))) is None:
        raise Fault(NO_SUCH_SHELL, "The shell was not found on the server")
    if action == "Command":
        line = " ".join(filter(None, [request.findtext(".//{*}Command"), request.findtext(".//{*}Arguments")]))
        commands[command := str(uuid.uuid4())] = Command(line)
        return f"<rsp:CommandResponse><rsp:CommandId>{command}</rsp:CommandId></rsp:CommandResponse>"
    if action == "Delete":
        for command in shells.pop(shell).values():
            command.end()
        system.save("shells", len(shells))
        return ""
    stream = request.find(".//*[@CommandId]")
    command = commands[stream.get("CommandId")]
    if action == "Receive":
        seconds = float(request.findtext(".//{*}OperationTimeout").strip("PTS"))
        return f"<rsp:ReceiveResponse>{command.receive(seconds)}</rsp:ReceiveResponse>"
    if action == "Signal":
        command.end()
        return ""
    with contextlib.suppress(BrokenPipeError):
        command.process.stdin.write(base64.b64decode(stream.text or ""))
        command.process.stdin.close() if stream.get("End") == "true" else command.process.stdin.flush()
    return ""


def drop_if_cut_off(since):
    """A request that was open at any moment of an outage is lost."""
    if since < system.load("outage", 0):
        system.note("dropped")
        raise ConnectionResetError


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    login = None

    def handle(self):
        with contextlib.suppress(OSError):
            self.connection.do_handshake()
            super().handle()

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        drop_if_cut_off(since := time.time())
        if challenge := self._challenge():
            return self._answer(401, "", {"WWW-Authenticate": challenge})
        if self.path != "/wsman" or len(content) > MAX_ENVELOPE:
            return self._answer(413 if self.path == "/wsman" else 404, "")
        request = ElementTree.fromstring(content)
        try:
            status, body = 200, serve(request)
        except Fault as fault:
            status, body = 500, fault.body()
        drop_if_cut_off(since)
        return self._answer(status, ENVELOPE.format(request.findtext(".//{*}MessageID"), body))

    def _challenge(self):
        """Basic is off, as on a stock host. A login lasts as long as its connection."""
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        if scheme != "Negotiate":
            return None if self.login and self.login.complete else "Negotiate"
        if not self.login or self.login.complete:
            self.login = spnego.server(protocol="ntlm", channel_bindings=self.server.channel)
        try:
            answer = self.login.step(base64.b64decode(token))
        except spnego.exceptions.SpnegoError:
            system.note("refused a login")
            self.login = None
            return "Negotiate"
        return None if self.login.complete else f"Negotiate {base64.b64encode(answer).decode()}"

    def _answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(data := body.encode()), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def power_off(number, _frame):
    for commands in list(shells.values()):
        for command in commands.values():
            command.end()
    if number == signal.SIGHUP:
        os.execv(sys.executable, [sys.executable, *sys.argv])
    os._exit(0)


def main():
    os.chdir(DRIVE)
    os.environ["NTLM_USER_FILE"] = str(LAB / "users")
    signal.signal(signal.SIGHUP, power_off)
    signal.signal(signal.SIGTERM, power_off)
    system.save("listener", os.getpid())
    system.boot()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(LAB / "listener.pem")
    server = ThreadingHTTPServer((SETTINGS["listen"], SETTINGS["port"]), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    certificate = x509.load_pem_x509_certificate((LAB / "listener.pem").read_bytes())
    binding = b"tls-server-end-point:" + certificate.fingerprint(certificate.signature_hash_algorithm)
    server.channel = spnego.channel_bindings.GssChannelBindings(application_data=binding)
    server.serve_forever()


if __name__ == "__main__":
    main()

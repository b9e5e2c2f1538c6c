"""An HTTP server on loopback."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.requests.append((self.command, path, self.headers))
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = self.server.pages.get(path)
        status, headers = self.server.guard(path, self.headers) or (404 if body is None else 200, {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body or b""))
        self.end_headers()
        self.wfile.write(body or b"")

    do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(certificate=None):
    """The server answers from its `pages`, by path, and notes its `requests`. `guard` may give a status and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.pages, server.requests, server.guard = {}, [], lambda *_: None
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""The mirror's web server: `python -m tests.lab.mirror_server FOLDER...` serves the folders as one."""

import contextlib
import os
import posixpath
import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from tests.lab import mirror
from tests.lab.layout import MIRROR_PORT, SERVER


class Server(ThreadingHTTPServer):
    # Every node starts its downloads at the same moment.
    request_queue_size = 128

    def __init__(self, folders, port=MIRROR_PORT, handler=None):
        super().__init__((SERVER, port), handler or Handler)
        self.folders = folders

    def find(self, path):
        candidates = [mirror.override(path), *(folder / path.lstrip("/") for folder in self.folders)]
        return next((candidate for candidate in candidates if candidate.exists()), None)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client may hang up as soon as it has read the part it wants.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        path = posixpath.normpath("/" + unquote(self.path.partition("?")[0]).lstrip("/"))
        with mirror.LOG.open("a") as log:
            log.write(f"{path}\n")
        found = self.server.find(path)
        if found and found.is_file():
            with found.open("rb") as file:
                self._send(file)
        else:
            self._answer(HTTPStatus.NOT_FOUND, 0)

    do_HEAD = do_GET

    def _send(self, file):
        stat = os.fstat(file.fileno())
        status, start, end = HTTPStatus.OK, 0, stat.st_size
        headers = {"Accept-Ranges": "bytes", "Last-Modified": self.date_time_string(stat.st_mtime)}
        # The libvirt provider tells an image's format from a ranged request.
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            status, start, end = HTTPStatus.PARTIAL_CONTENT, int(wanted[1]), min(end, int(wanted[2] or end) + 1)
            if start >= end:
                self._answer(HTTPStatus.RANGE_NOT_SATISFIABLE, 0, {"Content-Range": f"bytes */{stat.st_size}"})
                return
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{stat.st_size}"
        self._answer(status, end - start, headers)
        if self.command == "GET" and end > start:
            self.connection.sendfile(file, start, end - start)

    def _answer(self, status, length, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": length, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()


if __name__ == "__main__":
    Server([Path(folder) for folder in sys.argv[1:]]).serve_forever()

"""The Kubernetes API, through whichever control plane answers."""

import json
import ssl
import tempfile
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import urllib3

from ..spec.placement import Way
from ..transport import NotYet
from .pki import Keys
lazy from ..transport.dialing import dialled_by, through
lazy from .logins import jump_target

type Object = dict[str, Any]

_TRANSIENT = frozenset({409, 429, 500, 502, 503, 504})


class ApiRefusal(Exception):
    """The API server understood the request, and will never accept it."""


class Api:
    """Each call is one try: it raises NotYet for whatever a retry may mend, and returns None for 404."""

    def __init__(self, keys: Keys, servers: Sequence[str], slowdown: int = 1, ways: Sequence[Way] = ()) -> None:
        self._servers = list(servers)
        self._slowdown = slowdown
        self._pool = urllib3.PoolManager(ssl_context=_client_context(keys), retries=False, maxsize=8, num_pools=16)
        if ways:

            class Pool(urllib3.HTTPSConnectionPool):
                ConnectionCls = dialled_by(through([jump_target(way) for way in ways]))

            self._pool.pool_classes_by_scheme = {"https": Pool}

    def get(self, path: str) -> Any:
        return self.request("GET", path)

    def items(self, path: str) -> list[Object]:
        return list(self.get(path)["items"])

    def delete(self, path: str) -> None:
        self.request("DELETE", path)

    def patch(self, path: str, change: Object) -> Any:
        return self.request("PATCH", path, change, "application/merge-patch+json")

    def apply(self, path: str, whole: Object) -> Any:
        """Make or update an object. Fields that an earlier apply set, and this one lacks, go."""
        return self.request("PATCH", f"{path}?fieldManager=kubehatch&force=true", whole, "application/apply-patch+yaml")

    def request(self, method: str, path: str, body: Object | None = None, kind: str = "application/json") -> Any:
        reasons = []
        for server in list(self._servers):
            try:
                answer = self._send(server, method, path, body, kind, patience=10)
            except NotYet as reason:
                reasons.append(str(reason))
                self._servers = sorted(self._servers, key=server.__eq__)
                continue
            if answer.status == 404:
                return None
            if answer.status >= 400:
                message = f"the API answered {answer.status} to {method} {path}: {_message(answer)}"
                raise NotYet(message) if answer.status in _TRANSIENT else ApiRefusal(message)
            return answer.json() if "json" in answer.headers.get("Content-Type", "") else answer.data.decode()
        raise NotYet(f"no control plane answers: {'; '.join(reasons)}")

    def require_ready(self, server: str) -> None:
        answer = self._send(server, "GET", "/readyz", None, "text/plain", patience=2)
        if answer.status != 200:
            failing = [line for line in answer.data.decode().splitlines() if line.startswith("[-]")]
            raise NotYet(f"{server} is not ready: {' '.join(failing) or answer.status}")
        self._servers = sorted(self._servers, key=server.__ne__)

    def close(self) -> None:
        self._pool.clear()

    def _send(
        self, server: str, method: str, path: str, body: Object | None, kind: str, patience: int
    ) -> urllib3.BaseHTTPResponse:
        timeout = urllib3.Timeout(connect=1.5 * self._slowdown, read=patience * self._slowdown)
        content = None if body is None else json.dumps(body)
        try:
            return self._pool.request(
                method, f"https://{server}{path}", body=content, headers={"Content-Type": kind}, timeout=timeout
            )
        except urllib3.exceptions.HTTPError as error:
            raise NotYet(f"{server}: {error.__cause__ or error.__context__ or error}") from None


def _message(answer: urllib3.BaseHTTPResponse) -> str:
    is_json = "json" in answer.headers.get("Content-Type", "")
    return str(answer.json().get("message") if is_json else answer.data.decode(errors="replace")[:300])


def _client_context(keys: Keys) -> ssl.SSLContext:
    """Operations sign a short-lived certificate of their own, so no stored one can expire under them."""
    credential = keys.ca.issue("kubehatch", timedelta(days=1), group="system:masters")
    context = ssl.create_default_context(cadata=keys.ca.certificate)
    # Python's ssl reads a key only from a file; this one is private, and gone at once.
    with tempfile.NamedTemporaryFile("w", delete_on_close=False) as file:
        file.write(credential.certificate + credential.key)
        file.close()
        context.load_cert_chain(file.name)
    return context

"""HTTPS for pywinrm: one trusted CA and no other, reached directly or through an SSH jump host."""

import ssl
from typing import Any

import requests.adapters
import urllib3

from .dialing import Dial, dialled_by


class VerifiedAdapter(requests.adapters.HTTPAdapter):
    """requests would also trust the public CAs, and can check no name but the one that it dials."""

    def __init__(self, address: str, port: int, ca_certificate: str, server_name: str, dial: Dial) -> None:
        super().__init__()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=ca_certificate)
        # The trusted certificate may be an intermediate CA, or the host's own.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        # One connection: NTLM authenticates the connection, not the request.
        self._pool = urllib3.HTTPSConnectionPool(address, port, ssl_context=context, server_hostname=server_name)
        self._pool.ConnectionCls = dialled_by(dial)

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> urllib3.HTTPSConnectionPool:
        return self._pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The pool's own context verifies. This would add the public CAs to it."""

    def close(self) -> None:
        self._pool.close()

"""HTTP downloads to this machine."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Protocol
from urllib.parse import urlsplit

lazy import requests
lazy import urllib3

_CHUNK = 2**20
_CONNECT_SECONDS, _SILENCE_SECONDS = 5, 60
_ATTEMPTS = 3


class DownloadFailed(Exception):
    """Names the address and the cause."""


class NoAnswer(DownloadFailed):
    """This machine has no way to the server, or does not trust it. Another machine may."""


class Access(Protocol):
    """What a server asks of its clients."""

    @property
    def ca_certificate(self) -> str | None: ...

    @property
    def authorization(self) -> str | None: ...


class Web:
    """`proxy` holds the usual three variables. Without it, those of this process count."""

    def __init__(self, proxy: Mapping[str, str], access: Callable[[str], Access | None]) -> None:
        self._proxy, self.access = proxy, access

    @contextmanager
    def get(self, url: str, headers: Mapping[str, str] = frozendict()) -> Iterator[requests.Response]:
        """The answer, whatever its status."""
        with ExitStack() as stack:
            session = stack.enter_context(requests.Session())
            busy = urllib3.Retry(
                _ATTEMPTS, connect=1, other=0, backoff_factor=0.5, status_forcelist=(429, 502, 503, 504)
            )
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=busy.new(raise_on_status=False)))
            try:
                yield stack.enter_context(self._follow(session, stack, url, headers))
            except requests.RequestException as error:
                raise DownloadFailed(f"cannot download {url}: {_cause(error)}") from None

    def save(self, url: str, file: IO[bytes], headers: Mapping[str, str] = frozendict()) -> None:
        """Appends to `file`. A connection that breaks half-way is tried again."""
        start = file.tell()
        for left in reversed(range(_ATTEMPTS)):
            with self.get(url, headers) as answer:
                require_success(url, answer)
                try:
                    return file.writelines(answer.iter_content(_CHUNK))
                except requests.RequestException:
                    if not left:
                        raise
            file.truncate(file.seek(start))
        return None

    def published_digest(self, location: str, checksum: str) -> str:
        """`checksum` is `sha256:HEX`, `sha512:HEX`, or the address of a checksum file that lists `location`."""
        if not is_url(checksum):
            return checksum.partition(":")[2].lower()
        with tempfile.TemporaryFile() as file:
            self.save(checksum, file)
            file.seek(0)
            lines = file.read().decode(errors="replace").splitlines()
        name = PurePosixPath(urlsplit(location).path).name if is_url(location) else Path(location).name
        # `HEX  name`, `HEX *name`, `SHA256 (name) = HEX`, or the digest alone.
        for line in lines:
            words = re.split(r"[\s*()=]+", line.strip())
            digests = [word for word in words if re.fullmatch(r"[0-9a-fA-F]{64}([0-9a-fA-F]{64})?", word)]
            if digests and (len(words) == 1 or name in words or f"./{name}" in words):
                return digests[0].lower()
        raise DownloadFailed(f"{checksum} has no checksum for {location}")

    def _follow(
        self, session: requests.Session, stack: ExitStack, url: str, headers: Mapping[str, str]
    ) -> requests.Response:
        """Redirects are followed here, since each server has its own CA, login and way past the proxy."""
        target = url
        for _ in range(session.max_redirects):
            if urlsplit(target)[:2] != urlsplit(url)[:2]:
                headers = {name: value for name, value in headers.items() if name != "Authorization"}
            access = self.access(target)
            login = {"Authorization": access.authorization} if access and access.authorization else {}
            try:
                answer = session.get(
                    target,
                    headers={"Accept-Encoding": "identity", **login, **headers},
                    proxies=self._proxies(target),
                    verify=_trusting(stack, access.ca_certificate) if access and access.ca_certificate else True,
                    timeout=(_CONNECT_SECONDS, _SILENCE_SECONDS),
                    allow_redirects=False,
                    stream=True,
                )
            except requests.ConnectionError as error:
                raise NoAnswer(f"cannot download {url}: {_cause(error)}") from None
            if not (answer.next and answer.next.url):
                return answer
            target = answer.next.url
        raise requests.TooManyRedirects("it redirects in a circle")

    def _proxies(self, url: str) -> dict[str, str]:
        if not self._proxy:
            return {}
        direct = requests.utils.should_bypass_proxies(url, self._proxy["no_proxy"])
        return dict.fromkeys(("http", "https", "all"), "" if direct else self._proxy["http_proxy"])


def require_success(url: str, answer: requests.Response) -> None:
    if answer.status_code != 200:
        fixes = {401: "; check its login in mirrors.servers", 407: "; check proxy.username and proxy.password"}
        status = f"{answer.status_code} {answer.reason}{fixes.get(answer.status_code, '')}"
        raise DownloadFailed(f"cannot download {url}: {status}")


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def digest_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def verify(path: Path, expected: str, source: str) -> None:
    if (actual := digest_of(path, "sha256" if len(expected) == 64 else "sha512")) != expected:
        raise DownloadFailed(f"wrong checksum for {source}: it is {actual}, not {expected}")


def _trusting(stack: ExitStack, certificate: str) -> str:
    """requests takes a CA only as a file."""
    (path := Path(stack.enter_context(tempfile.TemporaryDirectory()), "ca.crt")).write_text(certificate)
    return str(path)


def _cause(error: BaseException) -> str:
    """The innermost error: those around it repeat the address, and may hold the proxy's."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "verify_message", None) or getattr(error, "strerror", None) or str(error)

"""One image from a container registry, as an OCI archive with every part verified."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from io import BufferedRandom
from typing import Any
from urllib.parse import urlencode, urlsplit

lazy import requests

from . import tar_stream
from .web import DownloadFailed, Web, require_success

type Json = dict[str, Any]

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


class Repository:
    """`url` is the server's, and `registry` the name that it stands for: a mirror may serve several."""

    def __init__(self, web: Web, url: str, registry: str, name: str) -> None:
        self._web, self._name = web, name
        self._base = f"{url.removesuffix('/v2')}/v2/{name}"
        self._query = "" if urlsplit(url).netloc == registry else f"?{urlencode({'ns': registry})}"
        self._login: Mapping[str, str] = {}

    def save(self, version: str, title: str, suits: Callable[[Json], bool], archive: BufferedRandom) -> None:
        """`version` is a tag or a digest, `title` the name to import it under, and `suits` picks a platform."""
        try:
            top, manifest = self._manifest(version, archive)
            if "manifests" in manifest:
                # The index stays in the archive, since a pod may name the image by its digest.
                found = [entry for entry in manifest["manifests"] if suits(entry.get("platform", {}))]
                if not found:
                    raise DownloadFailed("it has no build for this node's system")
                _, manifest = self._manifest(found[0]["digest"], archive)
            for blob in {blob["digest"]: blob for blob in (manifest["config"], *manifest["layers"])}.values():
                self._blob(blob["digest"], blob["size"], archive)
        except (ValueError, KeyError, TypeError) as error:
            raise DownloadFailed(f"{self._base} does not answer as a registry does ({error!r})") from None
        index = {"schemaVersion": 2, "manifests": [top | {"annotations": {"io.containerd.image.name": title}}]}
        for name, document in {"index.json": index, "oci-layout": {"imageLayoutVersion": "1.0.0"}}.items():
            archive.writelines(tar_stream.member(name, json.dumps(document).encode()))
        archive.write(tar_stream.END)

    def _manifest(self, version: str, archive: BufferedRandom) -> tuple[Json, Json]:
        """Its descriptor, and itself."""
        url = f"{self._base}/manifests/{version}{self._query}"
        for may_log_in in (True, False):
            with self._web.get(url, {"Accept": ", ".join(_MANIFESTS), **self._login}) as answer:
                if not (may_log_in and self._log_in(answer)):
                    require_success(url, answer)
                    content, headers = answer.content, answer.headers
                    break
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        _require_digest(url, digest, version if ":" in version else headers.get("Docker-Content-Digest", digest))
        archive.writelines(tar_stream.member(_path(digest), content))
        manifest = json.loads(content)
        kind = manifest.get("mediaType") or headers["Content-Type"].partition(";")[0]
        return {"mediaType": kind, "digest": digest, "size": len(content)}, manifest

    def _blob(self, digest: str, size: int, archive: BufferedRandom) -> None:
        archive.write(tar_stream.header(_path(digest), size))
        url, start = f"{self._base}/blobs/{digest}{self._query}", archive.tell()
        with suppress(DownloadFailed):
            self._web.save(url, archive, self._login)
        if archive.tell() - start != size:
            # A token lasts for minutes, and the layers before this one may have taken longer.
            archive.truncate(archive.seek(start))
            with self._web.get(url) as answer:
                self._log_in(answer)
            self._web.save(url, archive, self._login)
        archive.seek(start)
        _require_digest(url, f"sha256:{hashlib.file_digest(archive, 'sha256').hexdigest()}", digest)
        archive.write(tar_stream.padding(size))

    def _log_in(self, answer: requests.Response) -> bool:
        """Gets a token, if the answer asks for one. A plain password needs none: Web always sends it."""
        scheme, _, challenge = answer.headers.get("WWW-Authenticate", "").partition(" ")
        if answer.status_code != 401 or scheme.lower() != "bearer":
            return False
        asked = {"scope": f"repository:{self._name}:pull"} | dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm, access = asked["realm"], self._web.access(self._base)
        query = urlencode({key: asked[key] for key in ("service", "scope") if key in asked})
        url = f"{realm}{'&' if '?' in realm else '?'}{query}"
        # A registry that is reached by TLS cannot have its password sent in the clear.
        is_safe = realm.startswith("https:") or self._base.startswith("http:")
        login = {"Authorization": access.authorization} if access and access.authorization and is_safe else {}
        with self._web.get(url, login) as issued:
            require_success(realm, issued)
            token = json.loads(issued.content)
        self._login = {"Authorization": f"Bearer {token.get('token') or token['access_token']}"}
        return True


def _require_digest(url: str, actual: str, expected: str) -> None:
    if actual != expected:
        raise DownloadFailed(f"wrong checksum for {url}: it is {actual}, not {expected}")


def _path(digest: str) -> str:
    if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
        raise ValueError(f"{digest} is not a SHA-256 digest")
    return f"blobs/{digest.replace(':', '/')}"

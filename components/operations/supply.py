"""A stack's files and container images on this machine: from its pack, or else from their servers, once."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import platformdirs

from ..render.downloads import proxy_environment
from ..spec import Plan
from ..spec.image_reference import Reference
from ..spec.images import Image
from ..transport.cache import Cache, Stored
from ..transport.pack import Pack
from ..transport.registry import Repository
from ..transport.web import DownloadFailed, Web, is_url, verify

LINUX = "linux"
WINDOWS_BUILDS = ("10.0.20348", "10.0.26100")
"""The platforms of Server 2022 and 2025. An image has a build for each."""

_cache_in = cache(Cache)


class Supply:
    """Every method raises DownloadFailed. `served` is what a pack of all that was asked for would hold."""

    def __init__(self, plan: Plan) -> None:
        self._spec, self._mirrors = plan.spec, plan.spec.mirrors
        self._cache = _cache_in(platformdirs.user_cache_path("kubehatch") / "downloads")
        self.web = Web(proxy_environment(plan), self._mirrors.server)
        self.served: dict[str, Stored] = {}

    @cached_property
    def pack(self) -> Pack | None:
        return Pack(Path(path).expanduser()) if (path := self._spec.downloads.pack) else None

    def file(self, url: str, checksum: str | None) -> Stored:
        """`checksum` is `sha256:HEX`, `sha512:HEX` or the address of a checksum file."""
        url = self._mirrors.locate(url)

        def download(target: Path) -> None:
            expected = self._published_digest(url, checksum) if checksum else None
            with target.open("wb") as file:
                self.web.save(url, file)
            if expected:
                verify(target, expected, url)

        stored = self._get(file_name(self._mirrors.place(url)), f"{url} {checksum}", download, lasting=bool(checksum))
        if self.pack and checksum and not is_url(checksum):
            verify(stored.path, self._published_digest(url, checksum), f"{url} in {self.pack.path}")
        return stored

    def guest_image(self, image: Image) -> Path:
        """Its checksum file is read each time, since a publisher's `latest` moves on."""
        location, checksum = image.locate()
        if not is_url(location):
            path = Path(location).expanduser().resolve()
            if checksum:
                verify(path, self._published_digest(location, checksum), location)
            return path
        assert checksum, "the settings require a checksum for a download"
        if not self.pack:
            digest = self._published_digest(location, checksum)
            checksum = f"sha{len(digest) * 4}:{digest}"
        return self.file(location, checksum).path

    def _published_digest(self, location: str, checksum: str) -> str:
        return self.web.published_digest(location, self._mirrors.locate(checksum) if is_url(checksum) else checksum)

    def image(self, reference: str, platform: str = LINUX) -> Stored:
        """As an archive for `ctr images import`. The platform is LINUX, or a build of Windows."""
        registry, repository, version = parsed = Reference.parse(reference)
        url = self._mirrors.registry(registry)

        def pull(target: Path) -> None:
            with target.open("w+b") as archive:
                source = Repository(self.web, url, registry, repository)
                source.save(version, str(parsed), partial(_suits, platform), archive)

        name = image_name(str(parsed), platform)
        try:
            return self._get(name, f"{url} {name}", pull, lasting=version != "latest")
        except DownloadFailed as failure:
            raise type(failure)(f"cannot pull {reference}: {failure}") from None

    def packages(self, distribution: str) -> Stored | None:
        """Only a pack has any."""
        name = packages_name(distribution)
        return self._unpacked(self.pack, name) if self.pack and name in self.pack.digests else None

    def _get(self, name: str, source: str, download: Callable[[Path], None], lasting: bool) -> Stored:
        # The cache knows a file by its server, so one stack's mirror never answers for another's.
        stored = self._unpacked(self.pack, name) if self.pack else self._cache.get(source, download, lasting)
        self.served[name] = stored
        return stored

    def _unpacked(self, pack: Pack, name: str) -> Stored:
        return self._cache.get(f"sha256:{pack.digest(name)}", partial(pack.extract, name))


def file_name(place: str) -> str:
    return f"file {place}"


def image_name(reference: str, platform: str) -> str:
    return f"image {reference} {platform}"


def packages_name(distribution: str) -> str:
    return f"packages {distribution}"


def _suits(platform: str, offered: dict[str, Any]) -> bool:
    if offered.get("architecture") != "amd64" or offered.get("variant", "v1") != "v1":
        return False
    if platform == LINUX:
        return offered.get("os") == LINUX
    return offered.get("os") == "windows" and f"{offered.get('os.version', platform)}.".startswith(f"{platform}.")

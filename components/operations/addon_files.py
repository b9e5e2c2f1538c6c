"""A stack's charts and manifests on this machine: its own files, or downloads that are verified."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

import yaml

from ..render import addon_needs, charts, local_storage
from ..render.documents import Document
from ..render.manifests import identity, objects_in
from ..spec import Plan, Problem, SettingsError
from ..spec.addons import Chart, Manifest, is_download
from ..transport.web import DownloadFailed
from .supply import Supply

_MANIFESTS = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class ChartFile:
    path: Path
    digest: str
    """Of the archive, or of every file in the folder."""
    downloaded: bool


@dataclass(frozen=True)
class AddonFiles:
    charts: dict[str, ChartFile]
    storage: list[Document]
    manifests: list[Document]


def gather(plan: Plan, supply: Supply, folder: Path = Path()) -> AddonFiles:
    """Paths start from `folder`. Raises SettingsError with every chart and manifest that cannot be had."""
    found, problems = AddonFiles({}, [], []), []
    owners: dict[str, str] = {}

    @contextmanager
    def blaming(key: str) -> Iterator[None]:
        try:
            yield
        except (DownloadFailed, OSError, ValueError) as error:
            problems.append(Problem(key, str(error)))

    def claimed(key: str, objects: list[Document]) -> list[Document]:
        for name in map(identity, objects):
            if name in owners:
                raise ValueError(f"has {name}, which {owners[name]} has already")
            owners[name] = key
        return objects

    for name, chart in charts.of_plan(plan).items():
        with blaming(f"addons.charts.{name}"):
            found.charts[name] = _chart(chart, supply, folder)
    if plan.spec.addons.local_storage:
        with blaming(key := "addons.localStorage"):
            found.storage.extend(claimed(key, local_storage.adapt(_objects(local_storage.MANIFEST, supply, folder))))
    for name, manifest in plan.spec.addons.manifests.items():
        with blaming(key := f"addons.manifests.{name}"):
            found.manifests.extend(claimed(key, _objects(manifest, supply, folder)))
    if problems:
        raise SettingsError(problems)
    return found


def downloads(plan: Plan, supply: Supply) -> dict[str, str | None]:
    """Each address as the mirror has it, with its checksum. Only the repositories' indexes are fetched."""
    files = addon_needs.files(plan)
    for name, chart in charts.of_plan(plan).items():
        try:
            files += [_look_up(chart, supply)] if chart.repository else []
        except ValueError as error:
            raise SettingsError([Problem(f"addons.charts.{name}", str(error))]) from None
    locate = plan.spec.mirrors.locate
    return {locate(url): locate(digest) if digest and is_download(digest) else digest for url, digest in files}


def _chart(chart: Chart, supply: Supply, folder: Path) -> ChartFile:
    source, checksum = _look_up(chart, supply) if chart.repository else (str(chart.source), chart.checksum)
    if is_download(source):
        stored = supply.file(source, checksum)
        return ChartFile(stored.path, stored.digest, downloaded=True)
    path = folder / Path(source).expanduser()
    # Helm would take any other word for a chart in one of this user's own repositories.
    if not (path.is_file() or (path / "Chart.yaml").is_file()):
        raise ValueError(f"{source} is neither an archive nor a folder with a Chart.yaml")
    digest = hashlib.sha256()
    for file in [path] if path.is_file() else sorted(path.rglob("*", recurse_symlinks=True)):
        if file.is_file() and ".git" not in (inside := file.relative_to(path)).parts:
            digest.update(inside.as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
    return ChartFile(path, digest.hexdigest(), downloaded=False)


def _look_up(chart: Chart, supply: Supply) -> addon_needs.File:
    """The archive's address and checksum, from its repository's index."""
    url = addon_needs.index_of(chart)
    try:
        entries = yaml.load(supply.file(url, None).path.read_bytes(), yaml.CBaseLoader)["entries"].get(chart.source, [])
        versions = {entry["version"].removeprefix("v"): entry for entry in entries}
    except yaml.YAMLError, LookupError, TypeError, AttributeError:
        raise ValueError(f"{url} is not the index of a chart repository") from None
    if not (entry := versions.get(str(chart.version).removeprefix("v"))):
        others = f"; it has {', '.join(list(versions)[:5])}" * bool(versions)
        raise ValueError(f"{url} has no {chart.source} {chart.version}{others}")
    if not (entry.get("digest") and entry.get("urls") and is_download(archive := urljoin(url, entry["urls"][0]))):
        raise ValueError(f"{url} gives no http(s) address with a digest for {chart.source} {chart.version}")
    return addon_needs.File(archive, f"sha256:{entry['digest'].removeprefix('sha256:')}")


def _objects(manifest: Manifest, supply: Supply, folder: Path) -> list[Document]:
    source = manifest.source
    if is_download(source):
        files = {source: supply.file(source, manifest.checksum).path}
    elif (path := folder / Path(source).expanduser()).is_dir():
        files = {str(file): file for file in sorted(path.iterdir()) if file.suffix in _MANIFESTS}
    elif path.is_file():
        files = {source: path}
    else:
        raise ValueError(f"there is no file or folder {source}")
    objects = []
    for name, file in files.items():
        try:
            objects += objects_in(file.read_bytes())
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    if not objects:
        # Taken at its word, a file that was emptied by mistake would delete all that it held.
        raise ValueError(f"{source} holds no object; to remove them all, remove this key")
    return objects

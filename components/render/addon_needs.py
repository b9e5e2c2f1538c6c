"""What the pod network and the add-ons download. The images of the user's own charts and manifests are not known."""

from typing import NamedTuple

from ..spec import Plan
from ..spec.addons import Chart, Manifest, is_download
from . import charts, local_storage, network_policy


class File(NamedTuple):
    url: str
    """The publisher's own address."""
    checksum: str | None
    """None for a chart repository's index, which names the archive and its checksum."""


def images(plan: Plan) -> list[str]:
    """All are for Linux."""
    return [
        *node_images(plan),
        *charts.images(plan),
        *local_storage.IMAGES * plan.spec.addons.local_storage,
    ]


def node_images(plan: Plan) -> list[str]:
    """Those that kubehatch itself starts on every Linux node. A chart's can be changed by its values."""
    return [network_policy.IMAGE] * network_policy.is_wanted(plan)


def files(plan: Plan) -> list[File]:
    addons = plan.spec.addons
    sources: list[Chart | Manifest] = [*charts.of_plan(plan).values(), *addons.manifests.values()]
    found = []
    for entry in sources + [local_storage.MANIFEST] * addons.local_storage:
        if isinstance(entry, Chart) and entry.repository:
            found.append(File(index_of(entry), None))
        elif entry.source and is_download(entry.source):
            found.append(File(entry.source, entry.checksum))
    return list(dict.fromkeys(found))


def index_of(chart: Chart) -> str:
    return f"{chart.repository}/index.yaml"

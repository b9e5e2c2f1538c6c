"""Charts and objects, as resources of pulumi-kubernetes."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import pulumi
import pulumi_kubernetes
from pulumi import Output, Resource
from pulumi_kubernetes.helm.v3 import Release

from ..dynamic import Basis
from ..operations import own_folder
from ..operations.addon_files import ChartFile
from ..render import manifests
from ..render.documents import Document
from ..spec.addons import Chart


class Installation:
    """helm.v4 and yaml.v2 are not used: before engine 3.130 they fail the preview of a cluster that does not exist."""

    def __init__(self, basis: Basis, kubeconfig: Output[str], life: Resource, opts: pulumi.ResourceOptions) -> None:
        """`life` goes only with the cluster. When it does, nothing is uninstalled, so no API need answer."""
        self._basis = basis
        provider = pulumi_kubernetes.Provider(
            f"{basis.name}-kubernetes",
            kubeconfig=kubeconfig,
            # Otherwise a renewed kubeconfig would replace everything.
            cluster_identifier=basis.cluster_id,
            # Otherwise a refresh fails while the VMs are off, and so `up --refresh` could never start them.
            skip_update_unreachable=True,
            # The SDK would take these from the environment.
            delete_unreachable=False,
            opts=opts,
        )
        self._options: Callable[[Sequence[Resource]], pulumi.ResourceOptions] = lambda after: pulumi.ResourceOptions(
            parent=opts.parent, provider=provider, deleted_with=life, depends_on=after
        )

    def chart(self, name: str, chart: Chart, file: ChartFile, after: Sequence[Resource], wait: bool) -> Resource:
        is_secret = "addons" in self._basis.secret_keys
        return Release(
            f"{self._basis.name}-chart-{name}",
            name=name,
            chart=_steady_path(name, file).as_posix(),
            # The provider compares only the path, and would miss an edit in the chart.
            description=f"kubehatch {file.digest[:12]}",
            namespace=chart.namespace or "default",
            create_namespace=True,
            values=Output.secret(chart.values) if is_secret else chart.values,
            # Otherwise, when the last value is removed, Helm keeps them all.
            reset_values=True,
            max_history=10,
            skip_await=not wait,
            timeout=self._basis.plan.deadline("join"),
            # The old release holds the names of its cluster-wide objects.
            opts=pulumi.ResourceOptions.merge(self._options(after), pulumi.ResourceOptions(delete_before_replace=True)),
        )

    def objects(self, objects: Sequence[Document], after: Sequence[Resource]) -> list[Resource]:
        made: list[Resource] = []
        for _, wave in groupby(sorted(objects, key=manifests.wave), manifests.wave):
            earlier = [*after, *made]
            made += [self._object(found, earlier) for found in wave]
        return made

    def _object(self, found: Document, after: Sequence[Resource]) -> Resource:
        version, kind = found["apiVersion"], found["kind"]
        hidden = {"data", "stringData"} & found.keys() if (version, kind) == ("v1", "Secret") else set()
        deadline = f"{self._basis.plan.deadline('join')}s"
        own = pulumi.ResourceOptions(
            additional_secret_outputs=sorted(hidden),
            custom_timeouts=pulumi.CustomTimeouts(deadline, deadline, deadline),
        )
        # The SDK's own classes drop the fields that they do not know, and take seconds to load.
        return pulumi.CustomResource(
            f"kubernetes:{version if '/' in version else f'core/{version}'}:{kind}",
            f"{self._basis.name}-{manifests.identity(found)}",
            found | {key: Output.secret(found[key]) for key in hidden},
            pulumi.ResourceOptions.merge(self._options(after), own),
        )


def _steady_path(name: str, file: ChartFile) -> Path:
    """The path is in the stack's state, and the cache's differs from user to user."""
    if not file.downloaded:
        return file.path
    (folder := own_folder.make_in(Path()) / "charts").mkdir(exist_ok=True)
    path = folder / f"{name}-{file.digest[:12]}.tgz"
    # Another stack of this project may be reading it.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        Path(shutil.copy(file.path, scratch)).replace(path)
    return path

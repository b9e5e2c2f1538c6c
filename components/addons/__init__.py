"""What runs in the cluster: the pod network, kubehatch's add-ons, and the user's own charts and manifests."""

from itertools import filterfalse

import pulumi
from pulumi import Output, Resource

from ..dynamic import Basis
from ..spec import Plan
from ..spec.addon_checks import own_charts, users_charts
lazy from ..operations.addon_files import gather
lazy from ..operations.supply import Supply
lazy from ..render import charts, manifests
lazy from .installation import Installation


class Addons:
    """A cluster that has none loads no Kubernetes provider, and gets no resource from here."""

    def __init__(self, plan: Plan) -> None:
        """Reads and downloads every file, so that a bad one raises SettingsError before anything is touched."""
        self._plan, addons = plan, plan.spec.addons
        has_any = own_charts(plan.spec) or addons.local_storage or addons.charts or addons.manifests
        self._files = gather(plan, Supply(plan)) if has_any else None

    def install_pod_network(
        self, basis: Basis, kubeconfig: Output[str], life: Resource, opts: pulumi.ResourceOptions
    ) -> list[Resource]:
        """Helm does not wait for it: the Roster does, and unlike Helm it can pass over a node that is down."""
        if not self._files:
            return []
        self._installation = Installation(basis, kubeconfig, life, opts)
        made: list[Resource] = []
        for name in charts.of_pod_network(self._plan):
            made = [self._chart(name, made, wait=name != self._plan.spec.network.cni)]
        return made

    def install_the_rest(self, roster: Resource) -> None:
        """The user's charts may need kubehatch's add-ons, and the user's manifests may need the charts' CRDs."""
        if not self._files:
            return
        plan, objects = self._plan, self._installation.objects
        own = [name for name in own_charts(plan.spec) if name not in charts.of_pod_network(plan)]
        releases = {name: self._chart(name, [roster]) for name in own}
        before = [roster, *releases.values(), *objects(self._files.storage, [roster])]
        if "metallb" in releases:
            before += objects(charts.metallb_pool(plan), [releases["metallb"]])
        if plan.spec.network.cni == "none":
            # The user's own pod network is among what follows, and no add-on is ready without it.
            before = [roster]
        # A chart's pods may need these, and a manifest cannot take over a namespace that Helm has made.
        before += objects(list(filter(manifests.is_groundwork, self._files.manifests)), before)
        theirs: dict[str, Resource] = {}
        for name in users_charts(plan.spec):
            needed = [theirs[other] for other in plan.spec.addons.charts[name].after if other in theirs]
            theirs[name] = self._chart(name, before + needed)
        objects(list(filterfalse(manifests.is_groundwork, self._files.manifests)), [*before, *theirs.values()])

    def _chart(self, name: str, after: list[Resource], wait: bool = True) -> Resource:
        assert self._files
        chart = charts.of_plan(self._plan)[name]
        return self._installation.chart(name, chart, self._files.charts[name], list(after), wait)

"""Rules between the add-ons, audit logging, OIDC and the rest of the plan."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from .errors import Problem
from .plan import Plan
from .settings import ClusterSpec

POD_NETWORK_CHARTS = frozendict(flannel=("flannel",), calico=("calico-crds", "calico"), cilium=("cilium",))

_AUDIT_FLAGS = ("audit-policy-file", *(f"audit-log-{name}" for name in ("path", "maxsize", "maxbackup", "maxage")))
_OIDC_FLAGS = (
    *(f"oidc-{name}" for name in ("issuer-url", "client-id", "ca-file")),
    *(f"oidc-{whose}-{what}" for whose in ("username", "groups") for what in ("claim", "prefix")),
    "authentication-config",
)


def own_charts(spec: ClusterSpec) -> list[str]:
    """The names of kubehatch's charts that the settings ask for."""
    others = {"metrics-server": spec.addons.metrics_server, "metallb": spec.addons.metallb}
    return [*POD_NETWORK_CHARTS.get(spec.network.cni, ()), *filter(others.get, others)]


def users_charts(spec: ClusterSpec) -> list[str]:
    """The names of the other charts, each after those that it waits for."""
    needs = {name: chart.after for name, chart in spec.addons.charts.items()}
    return [name for name in TopologicalSorter(needs).static_order() if name not in own_charts(spec)]


def of_plan(plan: Plan) -> Iterator[Problem]:
    spec = plan.spec
    yield from _of_charts(spec)
    yield from _of_metallb(plan)
    for owner, flags in (("audit", _AUDIT_FLAGS * spec.audit.enabled), ("oidc", _OIDC_FLAGS * bool(spec.oidc))):
        for flag in filter(spec.extra_args.api_server.__contains__, flags):
            yield Problem(f"extraArgs.apiServer.{flag}", f"cannot be set beside the `{owner}` settings")


def _of_charts(spec: ClusterSpec) -> Iterator[Problem]:
    ours, charts = own_charts(spec), spec.addons.charts
    for name, chart in charts.items():
        key = f"addons.charts.{name}"
        if name in ours:
            for field in filter(lambda field: getattr(chart, field), ("namespace", "after")):
                yield Problem(f"{key}.{field}", "cannot be set for one of kubehatch's own charts")
        elif not chart.source:
            yield Problem(f"{key}.source", "is needed, since these settings bring no chart of this name")
        for other in chart.after:
            if other not in (*ours, *charts):
                yield Problem(f"{key}.after", f"there is no chart named {other}")
    try:
        users_charts(spec)
    except CycleError as error:
        yield Problem(f"addons.charts.{error.args[1][0]}.after", f"goes in a circle: {', '.join(error.args[1])}")


def _of_metallb(plan: Plan) -> Iterator[Problem]:
    if not (pool := plan.spec.addons.metallb):
        return
    cidr = plan.spec.network.cidr
    if not cidr[0] < pool.first <= pool.last < cidr[-1]:
        yield Problem(
            "addons.metallb", f"must be within {cidr[1]}-{cidr[-2]}, since nodes announce it on their segment"
        )
    routers = [(station.gateway, "a router") for station in plan.stations.values()]
    for address, holder in [(plan.virtual_ip, "the endpoint"), *routers, *((n.address, n.name) for n in plan.nodes)]:
        if address and pool.has(address):
            yield Problem("addons.metallb", f"holds {address}, the address of {holder}")

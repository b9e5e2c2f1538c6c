"""kubehatch's own Helm charts, each at a pinned version, with the values that follow from the plan."""

from collections.abc import Callable
from typing import NamedTuple

from ..spec import Plan
from ..spec.addon_checks import POD_NETWORK_CHARTS, own_charts
from ..spec.addons import Chart
from .documents import Document
from .kubeadm import kube_proxy_configuration

FLANNEL, CALICO, CILIUM, METALLB, METRICS_SERVER = "v0.28.9", "v3.32.1", "1.20.0", "0.16.1", "3.13.1"
ON_ANY_LINUX_NODE: Document = {
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}],
}
"""As for CoreDNS: every worker may be tainted, or run Windows."""
_SOON_READY: Document = {"readinessProbe": {"initialDelaySeconds": 1, "periodSeconds": 3}}


class _Own(NamedTuple):
    chart: Chart
    images: list[str]


def of_plan(plan: Plan) -> dict[str, Chart]:
    """By release: kubehatch's, with the user's changes to them, and then the user's own."""
    given = plan.spec.addons.charts
    own = {name: _OWN[name](plan).chart for name in own_charts(plan.spec)}
    return given | {name: _changed(chart, given.get(name, Chart())) for name, chart in own.items()}


def of_pod_network(plan: Plan) -> tuple[str, ...]:
    """The releases, each after the one that it needs."""
    return POD_NETWORK_CHARTS.get(plan.spec.network.cni, ())


def images(plan: Plan) -> list[str]:
    """Those of a chart that the user took from elsewhere are not known."""
    replaced = {name for name, chart in plan.spec.addons.charts.items() if chart.source}
    return [image for name in own_charts(plan.spec) if name not in replaced for image in _OWN[name](plan).images]


def metallb_pool(plan: Plan) -> list[Document]:
    specs = {
        "IPAddressPool": {"addresses": [str(plan.spec.addons.metallb)]},
        "L2Advertisement": {"ipAddressPools": ["kubehatch"]},
    }
    metadata = {"name": "kubehatch", "namespace": "metallb-system"}
    return [
        {"apiVersion": "metallb.io/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}
        for kind, spec in specs.items()
    ]


def _changed(ours: Chart, theirs: Chart) -> Chart:
    changes = {"namespace": ours.namespace, "values": _overlaid(ours.values, theirs.values)}
    return (theirs if theirs.source else ours).model_copy(update=changes)


def _overlaid(ours: Document, theirs: Document) -> Document:
    """Unlike `merge`, it keeps a null, which tells Helm to drop the chart's own default."""
    both = (key for key in ours if isinstance(ours[key], dict) and isinstance(theirs.get(key), dict))
    return ours | theirs | {key: _overlaid(ours[key], theirs[key]) for key in both}


def _flannel(plan: Plan) -> _Own:
    # By itself it would take the interface of the default route, which may be another one, or none.
    arguments = ["--ip-masq", "--kube-subnet-mgr", f"--iface-can-reach={plan.spec.network.cidr[0]}"]
    chart = Chart(
        repository="https://flannel-io.github.io/flannel",
        source="flannel",
        version=FLANNEL,
        namespace="kube-system",
        values={"podCidr": str(plan.spec.network.pod_cidr), "flannel": {"args": arguments}},
    )
    return _Own(
        chart, [f"ghcr.io/flannel-io/flannel:{FLANNEL}", "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3"]
    )


def _calico_chart(name: str, digest: str, values: Document) -> Chart:
    source = f"https://github.com/projectcalico/calico/releases/download/{CALICO}/{name}-{CALICO}.tgz"
    return Chart(source=source, checksum=f"sha256:{digest}", namespace="tigera-operator", values=values)


def _calico_crds(plan: Plan) -> _Own:
    digest = "0fa7fa4fc7df7942f6a2472d7ac52a26929b6864c9f3563034e2284c6fcce6f0"
    return _Own(_calico_chart("crd.projectcalico.org.v1", digest, {}), [])


def _calico(plan: Plan) -> _Own:
    network = {
        "ipPools": [{"cidr": str(plan.spec.network.pod_cidr), "encapsulation": "VXLAN", "natOutgoing": "Enabled"}],
        "bgp": "Disabled",
        # By itself it might take the virtual IP for the node's own.
        "nodeAddressAutodetectionV4": {"kubernetes": "NodeInternalIP"},
        "linuxDataplane": "Nftables" if kube_proxy_configuration(plan).get("mode") == "nftables" else "Iptables",
    }
    installation = {
        "calicoNetwork": network,
        "cni": {"type": "Calico"},
        "serviceCIDRs": [str(plan.spec.network.service_cidr)],
        "flexVolumePath": "None",
    }
    values = {"installation": installation} | {
        part: {"enabled": False} for part in ("apiServer", "goldmane", "whisker")
    }
    started = [f"quay.io/calico/{name}:{CALICO}" for name in ("node", "cni", "typha", "kube-controllers")]
    chart = _calico_chart("tigera-operator", "563f75f29bdbb13dde13a1d51244b96f42b4fe0eef5be763fb55fa9756f31c93", values)
    return _Own(chart, ["quay.io/tigera/operator:v1.42.3", *started])


def _cilium(plan: Plan) -> _Own:
    values = {
        # Each Node has its slice of `network.podCidr`. Cilium's own pool would be all of 10.0.0.0/8.
        "ipam": {"mode": "kubernetes"},
        "k8s": {"requireIPv4PodCIDR": True},
        # Beside kube-proxy, a hostPort works only so.
        "cni": {"chainingMode": "portmap"},
        "operator": {"replicas": min(2, len(plan.control_planes))},
        "rollOutCiliumPods": True,
    }
    chart = Chart(
        source=f"https://helm.cilium.io/cilium-{CILIUM}.tgz",
        checksum="sha256:c5f013912360d1a334f44ef25f36da59ba3414cdb48f466ee12d0c4fdff27883",
        namespace="kube-system",
        values=values,
    )
    digests = {
        f"cilium:v{CILIUM}": "383968cd5e8873f7976fa76aa6196045643558f4cc9518a207b9335cb24a0e93",
        f"operator-generic:v{CILIUM}": "80744a8cc7c91c2f9e6347629406844eb35d79b30a732c6d41c15b17232a74f3",
        "cilium-envoy:v1.37.5-1782911245-7cffc778c923f68a77954a53b1a98d6b5353f004": (
            "583057dd4f7d54cd41efff3c413aa0b148ac201f522e2c3336851fa89c78b039"
        ),
    }
    return _Own(chart, [f"quay.io/cilium/{name}@sha256:{digest}" for name, digest in digests.items()])


def _metrics_server(plan: Plan) -> _Own:
    releases = "https://github.com/kubernetes-sigs/metrics-server/releases/download"
    chart = Chart(
        source=f"{releases}/metrics-server-helm-chart-{METRICS_SERVER}/metrics-server-{METRICS_SERVER}.tgz",
        checksum="sha256:084e6edb680cf4e2acc30bd496568c53fdf663cbacf6e17876b25785c35b7a13",
        namespace="kube-system",
        values=ON_ANY_LINUX_NODE | _SOON_READY,
    )
    return _Own(chart, ["registry.k8s.io/metrics-server/metrics-server:v0.8.1"])


def _metallb(plan: Plan) -> _Own:
    # kubeadm's label keeps control planes from announcing, and there may be no other Linux node.
    speaker = {"ignoreExcludeLB": all(node.os != "linux" for node in plan.workers)}
    values = {
        "controller": {"tolerations": ON_ANY_LINUX_NODE["tolerations"], **_SOON_READY},
        "speaker": speaker | {"tolerations": [{"operator": "Exists"}], **_SOON_READY},
        "frrk8s": {"enabled": False},
        # Its webhook is Ready a moment before kube-proxy leads to it, and the pool comes in that moment.
        "crds": {"validationFailurePolicy": "Ignore"},
    }
    chart = Chart(
        source=f"https://github.com/metallb/metallb/releases/download/metallb-chart-{METALLB}/metallb-{METALLB}.tgz",
        checksum="sha256:fb06bb584fcb7856f15733b2a6a2aff5b61b5c350687e341c163ae24a5938adc",
        namespace="metallb-system",
        values=values,
    )
    return _Own(chart, [f"quay.io/metallb/{name}:v{METALLB}" for name in ("controller", "speaker")])


_OWN: frozendict[str, Callable[[Plan], _Own]] = frozendict(
    {
        "flannel": _flannel,
        "calico-crds": _calico_crds,
        "calico": _calico,
        "cilium": _cilium,
        "metrics-server": _metrics_server,
        "metallb": _metallb,
    }
)

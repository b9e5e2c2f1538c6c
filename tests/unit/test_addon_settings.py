"""The settings of add-ons, pod networks, audit logging and OIDC."""

import pytest

from kubehatch.operations.systems import stamp
from kubehatch.render import addon_needs, charts, kubeadm, network_policy
from kubehatch.spec import parse, resolve
from kubehatch.spec.addon_checks import users_charts
from kubehatch.spec.changes import Action, changes
from kubehatch.spec.keys import flatten, unflatten
from tests.unit.plans import PEM, keys, plan, problems

WITH_ITS_KEY = "-----BEGIN CERTIFICATE-----\n...\n-----BEGIN EC PRIVATE KEY-----\n..."
OIDC = {"issuer": "https://login.example/realm/", "clientId": "cluster"}
EVERYTHING = {
    "addons": {
        "metricsServer": True,
        "localStorage": "true",
        "metallb": "10.213.0.240/29",
        "charts": {"web": {"source": "./web", "values": {"a.b": [1, None], "c": {}}}, "metallb": {"values": {"x": 1}}},
        "manifests": {"shop": "./shop.yaml"},
    },
    "audit": {"enabled": True, "policy": {"rules": [{"level": "None"}]}},
    "oidc": OIDC | {"caCertificate": PEM},
}


def chart(**fields):
    return {"addons": {"charts": {"web": fields}}}


@pytest.mark.parametrize(
    ("settings", "key", "cause"),
    [
        ({"addons": {"metallb": "10.213.0.250-10.213.0.240"}}, "addons.metallb", "is not a range"),
        ({"addons": {"metallb": True}}, "addons.metallb", "is not a range"),
        ({"addons": {"metallb": "10.9.0.1-10.9.0.5"}}, "addons.metallb", "within 10.213.0.1-10.213.0.254"),
        ({"addons": {"metallb": "10.213.0.11-10.213.0.12"}}, "addons.metallb", "the address of controller-01"),
        ({"addons": {"metallb": "10.213.0.10"}}, "addons.metallb", "the endpoint"),
        ({"addons": {"metricServer": True}}, "addons.metricServer", "did you mean addons.metricsServer"),
        (chart(source="https://example.com/a.tgz"), "addons.charts.web", "needs a checksum"),
        (chart(source="./web", checksum=f"sha256:{'0' * 64}"), "addons.charts.web", "only with"),
        (chart(source="web", repository="https://example.com"), "addons.charts.web", "version"),
        (chart(source="oci://example.com/web"), "addons.charts.web.source", "helm pull"),
        (chart(source="./web", after=["db"]), "addons.charts.web.after", "no chart named db"),
        (chart(source="./web", after=["web"]), "addons.charts.web.after", "circle"),
        ({"addons": {"charts": {"cilium": {"values": {"a": 1}}}}}, "addons.charts.cilium.source", "is needed"),
        ({"addons": {"manifests": {"a": "https://example.com/a.yaml"}}}, "addons.manifests.a", "needs a checksum"),
        ({"network": {"cni": "cilium", "policy": False}}, "network.policy", "up to the pod network"),
        ({"audit": {"level": "Request"}}, "audit.level", "needs audit.enabled"),
        ({"audit": {"enabled": True, "policy": {"rules": [{"level": "All"}]}}}, "audit.policy", "rule 1 needs"),
        ({"oidc": OIDC | {"issuer": "http://login.example"}}, "oidc.issuer", "https://"),
        ({"oidc": OIDC | {"caCertificate": "./ca.pem"}}, "oidc.caCertificate", "PEM text itself"),
        ({"oidc": OIDC | {"caCertificate": WITH_ITS_KEY}}, "oidc.caCertificate", "holds a private key"),
        ({"oidc": OIDC | {"prefix": "-"}}, "oidc.prefix", "system:"),
        ({"oidc": {"issuer": OIDC["issuer"]}}, "oidc.clientId", "is needed"),
        (
            {"oidc": OIDC, "extraArgs": {"apiServer": {"oidc-client-id": "a"}}},
            "extraArgs.apiServer.oidc-client-id",
            "beside the `oidc` settings",
        ),
        *(
            ({"network": {"cni": cni}, "workers": {"win": {"os": "windows", "image": "./a.qcow2"}}}, "network.cni", cni)
            for cni in ("flannel", "calico", "cilium")
        ),
    ],
)
def test_a_mistake_is_refused_with_its_key(settings, key, cause):
    assert [cause in problem.cause for problem in problems(settings) if problem.key == key] == [True]


def test_the_stored_settings_give_the_same_plan_back():
    flat = {key: leaf.value for key, leaf in flatten(parse(EVERYTHING)).items()}
    assert resolve(parse(unflatten(flat))) == plan(EVERYTHING)


@pytest.mark.parametrize(
    ("edit", "restarts"),
    [
        ({"addons": EVERYTHING["addons"]}, []),
        ({"network": {"policy": False}}, ["controller-01", "compute-01"]),
        ({"audit": {"enabled": True}}, ["controller-01"]),
        ({"oidc": OIDC}, ["controller-01"]),
    ],
)
def test_the_plan_names_the_nodes_that_an_edit_visits(edit, restarts):
    old, new = plan(), plan(edit)
    assert [node.name for node in new.nodes if stamp(old, node, keys()) != stamp(new, node, keys())] == restarts
    assert {change.node for change in changes(old, new)} == set(restarts or [None])
    assert {change.action for change in changes(old, new)} == {Action.RECONFIGURE if restarts else Action.UPDATE}


def test_a_changed_audit_policy_changes_the_api_servers_pod_so_that_it_can_be_put_back():
    old, new = (plan(audit={"enabled": True, "level": level}) for level in ("Metadata", "Request"))
    assert kubeadm.cluster_configuration(old) != kubeadm.cluster_configuration(new)
    assert stamp(old, old.workers[0], keys()) == stamp(new, new.workers[0], keys())


def test_the_issuer_keeps_its_last_slash():
    flags = kubeadm.cluster_configuration(plan(oidc=OIDC))["apiServer"]["extraArgs"]
    assert {"name": "oidc-issuer-url", "value": "https://login.example/realm/"} in flags


@pytest.mark.parametrize("cni", ["flannel", "calico"])
def test_a_pod_network_that_does_not_read_it_from_the_nodes_is_given_the_pods_range(cni):
    assert "'172.20.0.0/16'" in str(charts.of_plan(plan(network={"cni": cni, "podCidr": "172.20.0.0/16"}))[cni].values)


@pytest.mark.parametrize(("cni", "ours"), {"routed": 1, "flannel": 1, "calico": 0, "cilium": 0, "none": 0}.items())
def test_the_firewall_runs_where_the_pod_network_has_none(cni, ours):
    assert addon_needs.images(plan(network={"cni": cni})).count(network_policy.IMAGE) == ours


def test_a_default_cluster_downloads_no_chart():
    assert addon_needs.files(plan()) == []


def test_the_users_values_go_over_ours_and_a_null_reaches_helm():
    changed = {"flannel": {"values": {"flannel": {"backend": "host-gw", "resources": None}}}}
    values = charts.of_plan(plan({"network": {"cni": "flannel"}}))["flannel"].values
    found = charts.of_plan(resolve(parse({"network": {"cni": "flannel"}, "addons": {"charts": changed}})))["flannel"]
    assert found.values == values | {"flannel": values["flannel"] | {"backend": "host-gw", "resources": None}}
    assert found.version == charts.FLANNEL


def test_a_chart_comes_after_those_that_it_names():
    assert users_charts(parse({"addons": {"charts": {"a": {"source": "./a", "after": ["b"]}, "b": "./b"}}})) == [
        "b",
        "a",
    ]

"""Rollout's `check`, on the inputs that the program really gives it."""

import json
from functools import cache

import pytest

from kubehatch.kubeadm.rollout import RolloutProvider
from tests.program.engine import revealed, run_program


@cache
def _inputs(settings):
    return run_program(json.loads(settings))["rollout"].inputs


def inputs(**settings):
    return revealed(_inputs(json.dumps({"workers": {}, **settings})))


def state(**settings):
    checked = RolloutProvider().check({}, inputs(**settings))
    assert not checked.failures
    return checked.inputs


def failures(olds, news):
    return {failure.property: failure.reason for failure in RolloutProvider().check(olds, news).failures}


def test_a_safe_edit_passes():
    assert failures(state(), inputs(controlPlane={"count": 3, "memory": "8GiB"})) == {}


@pytest.mark.parametrize(
    ("edit", "key"),
    [
        ({"kubernetesVersion": "1.36.0"}, "kubernetesVersion"),
        ({"controlPlane": {"disk": "10GiB"}}, "controlPlane.nodes.controller-01.disk"),
    ],
)
def test_an_unsafe_edit_is_refused_with_its_key(edit, key):
    assert list(failures(state(), inputs(**edit))) == [key]


def test_a_new_releases_default_is_refused_unless_the_user_wrote_it():
    olds = state(kubernetesVersion="1.36.0")
    olds["defaults"] = json.dumps(json.loads(olds["defaults"]) | {"kubernetesVersion": "1.36.0"})
    assert failures(olds, inputs())["kubernetesVersion"].endswith("pulumi config set --path kubernetesVersion 1.36.0")
    assert failures(olds, inputs(kubernetesVersion=inputs()["kubernetesVersion"])) == {}


def test_what_a_failed_first_run_made_is_not_changed_under_it():
    news = inputs() | {"built:network.cidr": ["10.213.0.0/24", "10.9.0.0/24"]}
    assert "already made with 10.9.0.0/24" in failures({}, news)["network.cidr"]


def test_what_only_the_check_needs_stays_out_of_the_state():
    assert not [key for key in state() if key == "explicit" or key.startswith("built:")]

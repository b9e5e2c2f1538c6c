"""No key, token or password is in plain state."""

import base64
import json

import pytest

from kubehatch.operations.pki import Keys
from tests.program.engine import in_the_clear, is_secret, revealed, run_program
from tests.unit.plans import HOST_KEY, OWN_ETCD
from tests.unit.plans import keys as other_keys

SETTINGS = {
    "workers": {"compute": {}, "metal": {"hosts": {"db": {"address": "10.213.0.200", "hostKey": HOST_KEY}}}},
    "etcd": {"existing": OWN_ETCD},
    "proxy": {"url": "http://proxy", "username": "me", "password": "hunter2"},
    "extraArgs": {"apiServer": {"oidc-secret": "swordfish"}},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    (key := tmp_path_factory.mktemp("ssh") / "key").write_text(other_keys().ssh_key.private)
    return run_program(SETTINGS | {"ssh": {"key": str(key)}}, secret_keys=["extraArgs"])


def test_no_resource_has_a_secret_in_a_plain_input_or_output(run):
    keys = Keys.load(revealed(run["pki"].outputs)["keys"])
    secrets = ["PRIVATE KEY", "hunter2", "swordfish", keys.seed, keys.token("db"), keys.token("controller-01")]
    state = {urn: [resource.inputs, resource.outputs] for urn, resource in run.by_urn.items()}
    assert [secret for secret in secrets if secret not in json.dumps(state)] == []
    secrets.append(base64.b64encode(keys.encryption_key).decode())
    assert [(urn, s) for urn, held in state.items() for s in secrets if s in json.dumps(in_the_clear(held))] == []


def test_a_packed_step_is_a_secret_since_it_may_hold_the_proxys_password(run):
    assert is_secret(run["db-prepare"].inputs["stdin"])
    assert is_secret(run["db-prepare"].outputs["stdin"])


def test_only_the_stacks_credentials_are_secret_outputs(run):
    assert run.secret_outputs == {"kubeconfig", "sshPrivateKey"}
    plain = json.dumps([value for key, value in run.outputs.items() if key not in run.secret_outputs])
    assert "PRIVATE KEY" not in plain
    assert "hunter2" not in plain


def test_other_settings_stay_readable_in_a_diff(run):
    assert run["rollout"].inputs["proxy.username"] == "me"


def test_a_first_preview_shows_no_password_and_marks_the_credentials():
    run = run_program(SETTINGS, preview=True)
    inputs = [resource.inputs for resource in run.by_urn.values()]
    assert "hunter2" in json.dumps(inputs)
    assert "hunter2" not in json.dumps(in_the_clear(inputs))
    assert {"kubeconfig", "sshPrivateKey"} <= run.secret_outputs

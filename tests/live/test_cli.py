"""One 1+1 cluster, from its first `kubehatch up` to its destroy. The tests run in order."""

import base64
import json
import re
import signal
import tarfile
from datetime import datetime, timedelta
from urllib.parse import quote

import pytest
import yaml

from kubehatch.operations.pki import Keys
from tests.lab import mirror, settings
from tests.lab.layout import SERVER
from tests.live import probes
from tests.live.commands import PRINTED, kill, kubehatch, reach

PASSWORD = "pa55 w0rd/$(id)"
FLAG = "not-for-strangers"


@pytest.fixture(scope="module")
def stack(fleet, new_stack):
    # The mirror is on the nodes' own segment, so nothing goes through this proxy.
    proxy = {"url": f"http://{SERVER}:3128", "username": "lab", "noProxy": [SERVER]}
    stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(1), proxy=proxy))
    for key, secret in {"proxy.password": PASSWORD, "extraArgs.apiServer.audit-log-path": f"/tmp/{FLAG}"}.items():
        stack.pulumi("config", "set", "--secret", "--path", key, secret)
    config = yaml.safe_load(stack.file.read_text())["config"]
    stack.settings = {key.removeprefix("kubehatch:"): value for key, value in config.items()}
    stack.kubeconfig.write_text("the user's own")
    return stack


def uid(stack, node):
    return stack.get("node", node)["metadata"]["uid"]


def test_doctor_and_up_name_a_cloned_host_and_a_missing_download_before_anything_is_made(stack, fleet):
    assert "FAIL" not in kubehatch(stack, "doctor")
    worker, path = fleet["compute-01"], "/dl.k8s.io/release/v1.33.4/bin/linux/amd64/kubelet"
    own = worker.run("cat", "/etc/machine-id")
    worker.run("tee", "/etc/machine-id", input=fleet["controller-01"].run("cat", "/etc/machine-id"))
    stack.configure(kubernetesVersion=settings.EARLIER_VERSION)
    with mirror.broken(path):
        refusal = kubehatch(stack, "up", "--yes", status=1)
    stack.configure(kubernetesVersion=settings.VERSION)
    worker.run("tee", "/etc/machine-id", input=own)
    assert "compute-01: identity: it has the same machine ID as controller-01; run `rm /etc/machine-id" in refusal
    assert f"compute-01: mirrors: {mirror.URL}{path} answers 404" in refusal
    assert not json.loads(stack.pulumi("stack", "export"))["deployment"]


def test_up_leaves_a_live_run_alone_and_finishes_a_killed_one(stack):
    process, engine = reach(stack, "compute-01: join", "up", "--yes")
    engine.send_signal(signal.SIGSTOP)
    assert "another kubehatch run" in kubehatch(stack, "up", "--yes", status=1)
    process.kill()
    assert f"(pid {engine.pid}), which is still running" in kubehatch(stack, "up", "--yes", status=1)
    kill(process, engine)

    output = kubehatch(stack, "up", "--yes")
    assert "removed the lock of a run that was killed" in output
    assert "pending_operations" not in stack.pulumi("stack", "export")
    assert stack.kubeconfig.read_text() == "the user's own"
    own = stack.folder / ".kubehatch" / "dev.kubeconfig"
    assert f"export KUBECONFIG={own}" in output
    assert own.stat().st_mode & 0o777 == 0o600
    stack.environment["KUBECONFIG"] = str(own)
    assert stack.ready_nodes() == {"controller-01", "compute-01"}
    record = json.loads(max(stack.folder.glob(".kubehatch/dev.runs/*.json")).read_text())
    assert record["outcome"] == "succeeded"
    assert ("compute-01", "join") in {(step["node"], step["step"]) for step in record["steps"]}


def test_a_live_plan_shows_nothing_and_then_a_version_bump_as_one(stack):
    assert kubehatch(stack, "plan", "--exit-code") == "No changes.\n"
    stack.configure(kubernetesVersion="1.34.4")
    output = kubehatch(stack, "plan", "--exit-code", status=3)
    assert "compute-01 upgrades to 1.34.4" in output
    assert re.search(r'~ kubernetesVersion *: "1.34.3" => "1.34.4"', output)
    assert "network.cidr" not in output, "Pulumi's own diff lists what did not change"
    stack.configure(kubernetesVersion=settings.EARLIER_VERSION)
    assert "error: kubernetesVersion: Kubernetes cannot be downgraded" in kubehatch(stack, "up", "--yes", status=2)
    stack.configure(kubernetesVersion=settings.VERSION)


def test_status_tells_a_healthy_cluster_from_one_with_a_stopped_kubelet(stack, fleet):
    status = json.loads(kubehatch(stack, "status", "--json"))
    assert [(node["version"], node["ready"]) for node in status["nodes"]] == [(settings.VERSION, True)] * 2
    assert [(member["name"], member["healthy"]) for member in status["etcd"]] == [("controller-01", True)]
    served = probes.served_certificate(fleet["controller-01"]).not_valid_after_utc
    assert abs(datetime.fromisoformat(status["nodes"][0]["certificatesExpire"]) - served) < timedelta(minutes=10)
    fleet["compute-01"].run("systemctl", "stop", "kubelet")
    assert "its kubelet is stopped" in kubehatch(stack, "status", status=1)
    fleet["compute-01"].run("systemctl", "start", "kubelet")


def test_ssh_runs_a_command_and_passes_on_its_status(stack):
    assert kubehatch(stack, "ssh", "compute-01", "--", "hostname; exit 7", status=7) == "compute-01\n"


def test_no_secret_is_in_the_output_the_records_the_bundle_or_the_state(stack):
    kubehatch(stack, "support-bundle", "bundle.tar.gz")
    with tarfile.open(stack.folder / "bundle.tar.gz") as archive:
        bundle = {member.name: archive.extractfile(member).read().decode() for member in archive}
    assert "kubelet" in bundle["kubehatch-dev/nodes/compute-01/kubelet.log"]
    assert (
        "audit-log-path=[secret]"
        in bundle["kubehatch-dev/nodes/controller-01/etc/kubernetes/manifests/kube-apiserver.yaml"]
    )
    assert not [name for name in bundle if name.endswith(".missing")]

    resources = json.loads(stack.pulumi("stack", "export", "--show-secrets"))["deployment"]["resources"]
    pki = next(resource for resource in resources if resource["type"].endswith(":Pki"))
    keys = Keys.load(json.loads(pki["outputs"]["keys"]["plaintext"]))
    secrets = [PASSWORD, quote(PASSWORD, safe=""), FLAG, "PRIVATE KEY", keys.seed, keys.ca.key.splitlines()[1]]
    secrets += [keys.token("compute-01"), base64.b64encode(keys.encryption_key).decode()]
    secrets.append(yaml.safe_load(stack.outputs()["kubeconfig"])["users"][0]["user"]["client-key-data"])
    files = [*stack.folder.glob(".pulumi/**/*.json*"), *stack.folder.glob(".kubehatch/*.runs/*"), stack.file]
    texts = bundle | {file: file.read_text() for file in files} | dict(enumerate(PRINTED))
    assert not [(place, secret) for place, text in texts.items() for secret in secrets if secret in text]


@pytest.mark.slow
def test_a_killed_replace_can_run_again_and_never_edits_the_stack_file(stack):
    before, text = uid(stack, "compute-01"), stack.file.read_text()
    kill(*reach(stack, "compute-01: reset", "replace", "compute-01", "--yes"))
    assert stack.file.read_text() == text
    kubehatch(stack, "replace", "compute-01", "--yes")
    assert uid(stack, "compute-01") != before
    assert stack.ready_nodes() == {"controller-01", "compute-01"}
    stack.expect_no_changes()


def test_protect_refuses_a_replace_and_a_destroy(stack):
    stack.configure(protect=True)
    assert "error: protect: " in kubehatch(stack, "replace", "compute-01", "--yes", status=2)
    assert "error: protect: " in kubehatch(stack, "destroy", "--yes", status=2)
    stack.configure(protect=None)
    assert stack.ready_nodes() == {"controller-01", "compute-01"}


def test_destroy_asks_first_and_then_frees_the_hosts(stack, fleet):
    assert "--yes: is needed" in kubehatch(stack, "destroy", status=2)
    kubehatch(stack, "destroy", "--yes")
    assert not json.loads(stack.pulumi("stack", "export"))["deployment"].get("resources")
    for name in ("controller-01", "compute-01"):
        assert not fleet[name].run("find", "/etc/kubernetes", "-name", "kubelet.conf", check=False)

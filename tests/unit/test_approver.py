"""The approver of kubelet certificates, with the real kubectl and openssl, against an API server of the test's own."""

import base64
import json
import subprocess
from ipaddress import ip_address
from urllib.parse import quote, unquote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding

from tests.lab import tools
from tests.lab.layout import CHECKOUT
from tests.unit.web import serving

SCRIPT = CHECKOUT / "scripts/linux/services/approve.sh"
GROUP = "certificates.k8s.io/v1"
REQUESTS = f"/apis/{GROUP}/certificatesigningrequests"
PLANNED = {"compute-01": "10.213.0.50", "compute-02": "10.213.0.51"}
NAME, ADDRESS = x509.DNSName("compute-01"), x509.IPAddress(ip_address("10.213.0.50"))
OTHER_ADDRESS = x509.IPAddress(ip_address("10.213.0.51"))
KEY = ec.generate_private_key(ec.SECP256R1())


def pem(subject="CN=system:node:compute-01,O=system:nodes", names=(NAME, ADDRESS), extra=None, key=KEY):
    builder = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string(subject))
    for extension in filter(None, [names and x509.SubjectAlternativeName(names), extra]):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)


def request(name, text=None, conditions=(), **spec):
    honest = {
        "signerName": "kubernetes.io/kubelet-serving",
        "username": "system:node:compute-01",
        "groups": ["system:nodes", "system:authenticated"],
        "usages": ["digital signature", "server auth"],
        "request": base64.b64encode(text or pem()).decode(),
    }
    kind = {"apiVersion": GROUP, "kind": "CertificateSigningRequest"}
    status = {"conditions": conditions} if conditions else {}
    return kind | {"metadata": {"name": name}, "spec": honest | spec, "status": status}


GOOD = [
    request("ecdsa"),
    request(
        "rsa",
        pem(key=rsa.generate_private_key(65537, 2048)),
        usages=["digital signature", "key encipherment", "server auth"],
    ),
    request("a-year", expirationSeconds=365 * 86400),
]
BAD = [
    (request("person", username="compute-01"), "not a node"),
    (request("no-group", groups=["system:authenticated"]), "not in system:nodes"),
    (request("forged-group", groups=["a,system:nodes,system:authenticated,b"]), "not in system:nodes"),
    (request("undeclared", username="system:node:compute-0"), "compute-0 is not in the plan"),
    (request("for-another", username="system:node:compute-02"), "subject is not compute-02's"),
    (request("client", usages=["server auth", "client auth"]), "more than serving"),
    (request("long", expirationSeconds=368 * 86400), "more than 367 days"),
    (request("two-blocks", pem() + pem()), "not exactly one"),
    (request("garbage", b"-----BEGIN\0"), "not exactly one"),
    (request("masters", pem("CN=system:node:compute-01,O=system:nodes,O=system:masters")), "subject"),
    (request("no-names", pem(names=())), "exactly the name"),
    (request("extra-name", pem(names=[NAME, x509.DNSName("kubernetes"), ADDRESS])), "exactly the name"),
    (request("extra-address", pem(names=[NAME, ADDRESS, OTHER_ADDRESS])), "exactly the name"),
    (request("other-address", pem(names=[NAME, OTHER_ADDRESS])), "exactly the name"),
    (request("email", pem(names=[NAME, ADDRESS, x509.RFC822Name("a@b.example")])), "exactly the name"),
    (request("uri", pem(names=[NAME, ADDRESS, x509.UniformResourceIdentifier("spiffe://a")])), "exactly the name"),
    (request("look-alike", pem(names=[x509.DNSName("compute-01, IP Address:10.213.0.50")])), "exactly the name"),
    (request("ca", pem(extra=x509.BasicConstraints(ca=True, path_length=None))), "exactly the name"),
]


def approve(requests, folder, *arguments, planned=PLANNED, others=()):
    """What the script printed, and the names that it approved. `others` exist, but for another signer."""

    def resources(version, name, kind, namespaced):
        resource = {"name": name, "singularName": kind.lower(), "kind": kind, "namespaced": namespaced, "verbs": []}
        return {"kind": "APIResourceList", "groupVersion": version, "resources": [resource]}

    version = {"groupVersion": GROUP, "version": "v1"}
    pages = {
        "/api": {"versions": ["v1"]},
        "/apis": {"groups": [{"name": "certificates.k8s.io", "versions": [version], "preferredVersion": version}]},
        "/api/v1": resources("v1", "configmaps", "ConfigMap", True),
        f"/apis/{GROUP}": resources(GROUP, "certificatesigningrequests", "CertificateSigningRequest", False),
        REQUESTS: {"apiVersion": GROUP, "kind": "CertificateSigningRequestList", "items": requests},
    }
    if planned:
        record = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kubehatch-nodes"}, "data": planned}
        pages["/api/v1/namespaces/kube-system/configmaps/kubehatch-nodes"] = record
    for item in (*requests, *others):
        path = f"{REQUESTS}/{quote(item['metadata']['name'], safe='+')}"
        pages |= {path: item, f"{path}/approval": item}
    tools.install()
    with serving() as server:
        server.pages = {path: json.dumps(page).encode() for path, page in pages.items()}
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", 'KUBECTL=(kubectl --server "$SERVER"); source "$0"', SCRIPT, *arguments],
            env={"PATH": f"{tools.BIN}:/usr/bin:/bin", "HOME": folder, "SERVER": server.url, "LC_ALL": "C"},
            capture_output=True,
            text=True,
        )
    return done, [unquote(path.split("/")[-2]) for method, path, _ in server.requests if method == "PUT"]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    denied = request("denied", conditions=[{"type": "Denied", "status": "True"}])
    done, approved = approve([denied, *(item for item, _ in BAD), *GOOD], tmp_path_factory.mktemp("home"))
    assert (done.returncode, done.stderr) == (0, "")
    return dict(line.split(": ", 1) for line in done.stdout.splitlines()), approved


def test_only_pending_requests_for_a_planned_nodes_own_name_and_address_are_approved(verdicts):
    assert verdicts[1] == ["ecdsa", "rsa", "a-year"]


@pytest.mark.parametrize(("name", "reason"), [(item["metadata"]["name"], reason) for item, reason in BAD])
def test_any_other_request_is_shown_with_the_reason(verdicts, name, reason):
    assert verdicts[0][name].startswith("not approved: ")
    assert reason in verdicts[0][name]


def test_the_request_that_is_approved_is_the_one_that_was_checked(tmp_path):
    # Escaped, the name "a b" reads "a+b", which another request may have.
    done, approved = approve([request("a b")], tmp_path, others=[request("a+b", signerName="example.com/other")])
    assert approved == []
    assert "not approved" in done.stdout


def test_a_join_approves_only_its_own_nodes_requests(tmp_path):
    own = pem("CN=system:node:compute-02,O=system:nodes", [x509.DNSName("compute-02"), OTHER_ADDRESS])
    done, approved = approve([GOOD[0], request("own", own, username="system:node:compute-02")], tmp_path, "compute-02")
    assert (done.stdout, approved) == ("own: approved\n", ["own"])


def test_nothing_is_approved_without_the_plan(tmp_path):
    done, approved = approve(GOOD, tmp_path, planned=None)
    assert done.returncode
    assert approved == []

"""Audit logging and OIDC: on from the start, changed, and turned on and off on day two."""

import base64
import json
import ssl
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Address

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from kubehatch.operations.pki import Keys
from tests.lab import settings
from tests.lab.layout import SERVER
from tests.lab.waiting import until
from tests.live import probes

pytestmark = pytest.mark.slow

LOG = "/var/log/kubernetes/audit/audit.log"


def encoded(content):
    return (
        base64.urlsafe_b64encode(content if isinstance(content, bytes) else json.dumps(content).encode())
        .decode()
        .rstrip("=")
    )


class Issuer(ThreadingHTTPServer):
    """What an API server sees of an OpenID provider: its discovery document and its key, behind a private CA."""

    def __init__(self, folder):
        super().__init__((SERVER, 0), _Documents)
        self.url, self.ca = f"https://{SERVER}:{self.server_port}/realm/", Keys.generate("ECDSA-P256").ca
        self.key = rsa.generate_private_key(65537, 2048)
        served = self.ca.issue("issuer", timedelta(days=1), serving=[IPv4Address(SERVER)])
        (pem := folder / "issuer.pem").write_text(served.certificate + served.key)
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.settings = {"issuer": self.url, "clientId": "cluster", "caCertificate": self.ca.certificate}

    def token(self, **claims):
        claims = {"iss": self.url, "aud": "cluster", "sub": "ada", "exp": int(time.time()) + 600} | claims
        signed = f"{encoded({'alg': 'RS256'})}.{encoded(claims)}"
        return f"{signed}.{encoded(self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class _Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        url, modulus = self.server.url, self.server.key.public_key().public_numbers().n
        documents = {
            "/realm/.well-known/openid-configuration": {"issuer": url, "jwks_uri": f"{url}keys"},
            "/realm/keys": {"keys": [{"kty": "RSA", "e": "AQAB", "n": encoded(modulus.to_bytes(256))}]},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(documents[self.path]).encode())


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def host(fleet):
    return fleet.control_planes(1)[0]


@pytest.fixture(scope="module")
def stack(host, new_stack, issuer):
    stack = new_stack(settings.for_containers([host], audit={"enabled": True}, oidc=issuer.settings))
    stack.up("--skip-preview")
    return stack


def with_token(stack, token, *arguments):
    # With its own certificate in the kubeconfig, kubectl would log in with that.
    stack.kubectl("config", "set-credentials", "person", f"--token={token}")
    return stack.kubectl("--user=person", *arguments, fails=None)


def who(stack, token):
    answer = with_token(stack, token, "auth", "whoami", "--output=jsonpath={.status.userInfo}")
    return json.loads(answer) if answer.startswith("{") else None


def logged(host, name):
    def events():
        found = map(json.loads, host.run("grep", "-F", f'"name":"{name}"', LOG, check=False).splitlines())
        return [event for event in found if event["verb"] == "create"]

    return until(events, f"{name} in the audit log", seconds=10)[-1]


def test_a_token_logs_in_under_the_prefix_with_no_rights_and_is_audited(stack, host, issuer):
    token = issuer.token(groups=["platform", "system:masters"])
    user = until(lambda: who(stack, token), "the API server to find the issuer")
    assert user["username"] == "oidc:ada"
    assert user["groups"] == ["oidc:platform", "oidc:system:masters", "system:authenticated"]
    assert "forbidden" in with_token(stack, token, "create", "configmap", "refused")
    stack.kubectl("create", "clusterrolebinding", "platform", "--clusterrole=edit", "--group=oidc:platform")
    until(lambda: "created" in with_token(stack, token, "create", "configmap", "by-ada"), "the role to count")
    assert logged(host, "by-ada")["user"]["username"] == "oidc:ada"
    assert host.run("stat", "--format=%a", LOG) == "600\n"
    assert not who(stack, issuer.token(aud="another"))
    assert not who(stack, issuer.token(exp=1))


def test_both_can_be_turned_off(stack, host):
    stack.up("--skip-preview", audit=None, oidc=None)
    assert not [flag for flag in probes.arguments_of(host, "kube-apiserver") if flag.startswith(("--audit", "--oidc"))]


def test_both_can_be_turned_on_on_day_two_and_no_secret_is_logged(stack, host, issuer):
    audit = {"enabled": True, "level": "RequestResponse", "keepDays": 7}
    stack.up("--skip-preview", audit=audit, oidc=issuer.settings | {"usernameClaim": "email", "prefix": "corp/"})
    token = issuer.token(email="ada@example.com")
    assert until(lambda: who(stack, token), "the API server to find the issuer")["username"] == "corp/ada@example.com"
    stack.kubectl("create", "serviceaccount", "in-full")
    stack.kubectl("create", "secret", "generic", "in-brief", "--from-literal=password=hunter2")
    assert logged(host, "in-full")["requestObject"]["kind"] == "ServiceAccount"
    assert logged(host, "in-brief")["level"] == "Metadata"
    assert "--audit-log-maxage=7" in probes.arguments_of(host, "kube-apiserver")


def test_a_policy_that_the_api_server_refuses_is_taken_back_and_a_good_one_counts(stack, host):
    rule = {"level": "Request", "nonResourceURLs": ["no-slash"]}
    output = stack.up(
        "--skip-preview", fails=True, audit={"level": None, "policy": {"rules": [rule]}}, timeouts={"join": "75s"}
    )
    assert "was put back" in output
    assert "non-resource URL rules must begin with" in output
    stack.up("--skip-preview", audit={"policy": {"rules": [{"level": "Request"}]}}, timeouts=settings.TIMEOUTS)
    stack.kubectl("create", "configmap", "own-policy")
    assert logged(host, "own-policy")["level"] == "Request"

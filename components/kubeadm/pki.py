"""The cluster's identity, and the admin credential that is issued from it."""

import time
from datetime import timedelta

import pulumi
from pulumi import Output
from pulumi.dynamic import CreateResult, DiffResult, Resource, UpdateResult

from ..dynamic import Basis, Props, Provider, load_keys, options
lazy from ..operations.pki import Keys
lazy from ..spec import Plan


class PkiProvider(Provider):
    def create(self, props: Props) -> CreateResult:
        keys = Keys.generate(props["algorithm"])
        public = {"caCertificate": keys.ca.certificate, "discoveryHash": keys.discovery_hash}
        return CreateResult(keys.cluster_id, {"keys": keys.dump(), "builtWith": props["algorithm"], **public})


class Pki(Resource, module="kubehatch", name="Pki"):
    """The CAs, the service-account key, and the seed of all tokens, SSH keys and the encryption key. Made once."""

    keys: Output[str]
    caCertificate: Output[str]
    discoveryHash: Output[str]
    builtWith: Output[str]

    def __init__(self, name: str, plan: Plan, opts: pulumi.ResourceOptions | None = None) -> None:
        outputs = dict.fromkeys(("keys", "caCertificate", "discoveryHash", "builtWith"))
        opts = options(opts, additional_secret_outputs=["keys"], protect=plan.spec.protect)
        super().__init__(PkiProvider(), f"{name}-pki", {"algorithm": plan.spec.certificates.algorithm, **outputs}, opts)
        # At a first preview there is no value yet to carry the mark.
        self.keys = Output.secret(self.keys)


class AdminCertificateProvider(Provider):
    def create(self, props: Props) -> CreateResult:
        validity = int(props["validity"])
        issued = load_keys(props["keys"]).ca.issue(
            "kubernetes-admin", timedelta(seconds=validity), "kubeadm:cluster-admins"
        )
        renew_at = str(int(time.time()) + validity // 4)
        outputs = {
            "validity": props["validity"],
            "renewAt": renew_at,
            "certificate": issued.certificate,
            "key": issued.key,
        }
        return CreateResult("admin", outputs)

    def diff(self, _id: str, _olds: Props, _news: Props) -> DiffResult:
        return DiffResult(changes=_olds["validity"] != _news["validity"] or time.time() >= int(_olds["renewAt"]))

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        return UpdateResult(self.create(_news).outs)


class AdminCertificate(Resource, module="kubehatch", name="AdminCertificate"):
    """The exported kubeconfig's credential. Any `up` after the first quarter of its life renews it.

    Rollout then runs too, and leaves every node's certificates with more than a quarter of theirs.
    So whenever a node's certificate has expired, plain `up` has work to do, and mends it.
    """

    certificate: Output[str]
    key: Output[str]
    renewAt: Output[str]

    def __init__(self, basis: Basis, opts: pulumi.ResourceOptions | None = None) -> None:
        validity = str(basis.plan.spec.certificates.validity)
        props = {"keys": basis.keys, "validity": validity, "certificate": None, "key": None, "renewAt": None}
        opts = options(opts, additional_secret_outputs=["key"])
        super().__init__(AdminCertificateProvider(), f"{basis.name}-admin", props, opts)

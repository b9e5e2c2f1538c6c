"""Runs the program under Pulumi's mocks, and keeps what it told the engine."""

import base64
from dataclasses import dataclass, field
from unittest import mock

import dill
import pulumi
from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import mocks, rpc
from pulumi.runtime.proto import resource_pb2

from kubehatch import Cluster
from kubehatch.spec import parse
from kubehatch.transport.ssh import SshConnection

INIT_HASH = f"sha256:{'1' * 64}"
"""What the mocked init reports, so that a hash from anywhere else can be told from it."""
_RUN_FOR_REAL = {"Pki", "AdminCertificate", "Revision", "Login"}
_OUTPUTS = {
    "ControlPlaneInit": {"discoveryHash": INIT_HASH},
    "Hypervisor": {"qemuAccount": "1:1"},
    "ImageFile": {"path": "/image.qcow2"},
}


def is_secret(value):
    return isinstance(value, dict) and value.get(rpc._special_sig_key) == rpc._special_secret_sig


def _map_secrets(value, change):
    if is_secret(value):
        return change(value["value"])
    if isinstance(value, dict):
        return {key: _map_secrets(item, change) for key, item in value.items()}
    return [_map_secrets(item, change) for item in value] if isinstance(value, list) else value


def revealed(value):
    return _map_secrets(value, revealed)


def in_the_clear(value):
    return _map_secrets(value, lambda _: "[secret]")


@dataclass
class Registered:
    request: resource_pb2.RegisterResourceRequest
    inputs: dict
    outputs: dict

    @property
    def provider(self):
        return dill.loads(base64.b64decode(revealed(self.inputs)["__provider"]))


@dataclass
class Run:
    by_urn: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    secret_outputs: set = field(default_factory=set)

    def __getitem__(self, name):
        (found,) = (r for r in self.by_urn.values() if r.request.custom and r.request.name == f"c-{name}")
        return found

    def names(self, urns):
        return {self.by_urn[urn].request.name.removeprefix("c-") for urn in urns}

    def waits_for(self, name):
        """Every resource that must be done before this one starts."""
        seen, pending = set(), list(self[name].request.dependencies)
        while pending:
            if (urn := pending.pop()) not in seen:
                seen.add(urn)
                pending += self.by_urn[urn].request.dependencies
        return self.names(seen)


class _Monitor(mocks.MockMonitor):
    def __init__(self, run, preview):
        super().__init__(None)
        self.run, self.preview = run, preview

    def RegisterResource(self, request):
        urn, kind = self.make_urn(request.parent, request.type, request.name), request.type.rpartition(":")[2]
        resource = self.run.by_urn[urn] = Registered(request, MessageToDict(request.object), {})
        if self.preview or not request.custom:
            return resource_pb2.RegisterResourceResponse(urn=urn)
        inputs = revealed(resource.inputs)
        made = resource.provider.create(inputs).outs if kind in _RUN_FOR_REAL else inputs | _OUTPUTS.get(kind, {})
        # The engine marks an output only if it is asked to, or if the input of that name is a secret.
        marked = {*request.additionalSecretOutputs, *filter(lambda key: is_secret(resource.inputs[key]), inputs)}
        for key, value in made.items():
            secret = {rpc._special_sig_key: rpc._special_secret_sig, "value": value}
            resource.outputs[key] = secret if key in marked else value
        (state := Struct()).update(resource.outputs)
        return resource_pb2.RegisterResourceResponse(urn=urn, id=f"{request.name}-id", object=state)


def run_program(settings, preview=False, **options):
    run = Run()

    async def record(key, output):
        run.outputs[key] = await output.future()
        if await output.is_secret():
            run.secret_outputs.add(key)

    @pulumi.runtime.test
    def program():
        pulumi.runtime.set_mocks(None, "kubehatch", "test", preview, monitor=_Monitor(run, preview))
        outputs = Cluster("c", parse(settings), **options).outputs
        return pulumi.Output.all(*(record(key, pulumi.Output.from_input(value)) for key, value in outputs.items()))

    with mock.patch.object(SshConnection, "open"), mock.patch.object(SshConnection, "run", return_value=""):
        program()
    return run

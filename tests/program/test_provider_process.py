"""kubehatch's providers inside Pulumi's real server for dynamic resources."""

import subprocess
import sys

import grpc
import pytest
from pulumi.dynamic.dynamic import serialize_provider
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from tests.lab.layout import CHECKOUT
from tests.program.meeting import PARTIES, MeetingProvider


@pytest.fixture(scope="module")
def create():
    def start(**props):
        request = provider_pb2.CreateRequest()
        request.properties.update({"__provider": serialize_provider(MeetingProvider()), **props})
        return provider_pb2_grpc.ResourceProviderStub(channel).Create.future(request, timeout=30)

    with subprocess.Popen([sys.executable, "-um", "pulumi.dynamic"], cwd=CHECKOUT, stdout=subprocess.PIPE) as server:
        try:
            address = f"127.0.0.1:{int(server.stdout.readline())}"
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                yield start
        finally:
            server.kill()


def test_more_than_four_operations_run_at_once(create):
    started = [create() for _ in range(PARTIES)]
    assert {int(call.result().id) for call in started} == set(range(PARTIES))


def test_a_failure_is_shown_without_a_traceback(create):
    details = create(failure="node-1: join: no answer").exception().details()
    assert details.strip() == "RuntimeError: node-1: join: no answer"

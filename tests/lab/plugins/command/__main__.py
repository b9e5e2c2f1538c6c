"""The plugin's gRPC server.

It implements the protocol's servicer directly, because `pulumi.provider.experimental` adds a Python traceback to
every error and has no way to show a command's output as it comes.
"""

import logging
import re
import secrets
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2, provider_pb2_grpc

from tests.lab.plugins.command import properties, session
from tests.lab.plugins.command.dialing import Failure

TYPE = "command:remote:Command"
_GRPC_OPTIONS = [("grpc.max_receive_message_length", 400 << 20)]


class Provider(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, engine):
        self._engine = engine
        self._cancelled = threading.Event()

    def GetPluginInfo(self, request, context):
        return plugin_pb2.PluginInfo(version="1.2.1")

    def Configure(self, request, context):
        return provider_pb2.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    def Cancel(self, request, context):
        self._cancelled.set()
        return Empty()

    def Check(self, request, context):
        if not request.urn.split("::")[2].endswith(TYPE):
            context.abort(grpc.StatusCode.UNIMPLEMENTED, f"the lab's command plugin has only {TYPE}")
        inputs = MessageToDict(request.news)
        if missing := properties.missing(inputs):
            failure = provider_pb2.CheckFailure(property=missing, reason=f"Missing required field '{missing}'")
            return provider_pb2.CheckResponse(inputs=inputs, failures=[failure])
        return provider_pb2.CheckResponse(inputs=properties.checked(inputs))

    def Diff(self, request, context):
        changes = properties.changes(MessageToDict(request.olds), MessageToDict(request.news))
        # A change inside the list replaces too, but by the SDK's replace_on_changes, not by the plugin's word.
        kinds = {path: f"{kind}_REPLACE" if path == "triggers" else kind for path, kind in changes.items()}
        return provider_pb2.DiffResponse(
            changes="DIFF_SOME" if changes else "DIFF_NONE",
            diffs=sorted({re.match(r"\w+", path)[0] for path in changes}),
            replaces=[path for path in changes if path == "triggers"],
            detailedDiff={path: provider_pb2.PropertyDiff(kind=kind) for path, kind in kinds.items()},
            hasDetailedDiff=True,
        )

    def Create(self, request, context):
        state = MessageToDict(request.properties) | {"stdout": "", "stderr": ""}
        state |= properties.UNKNOWN_OUTPUTS if request.preview else self._run(request, context, state, "create")
        name = request.urn.split("::", 3)[3]
        return provider_pb2.CreateResponse(id=name + secrets.token_hex(4), properties=state)

    def Update(self, request, context):
        olds = MessageToDict(request.olds)
        state = MessageToDict(request.news) | {name: olds.get(name, "") for name in ("stdout", "stderr")}
        script = "update" if "update" in state else "create"
        state |= properties.UNKNOWN_OUTPUTS if request.preview else self._run(request, context, state, script)
        return provider_pb2.UpdateResponse(properties=state)

    def Delete(self, request, context):
        self._run(request, context, MessageToDict(request.properties), "delete")
        return Empty()

    def Read(self, request, context):
        return provider_pb2.ReadResponse(id=request.id, properties=request.properties, inputs=request.inputs)

    def _run(self, request, context, state, script):
        def log(message, severity="INFO"):
            status = severity == "INFO"
            entry = engine_pb2.LogRequest(severity=severity, message=message, urn=request.urn, ephemeral=status)
            self._engine.Log(entry)

        if script not in state:
            return {}
        state = properties.revealed(state)
        try:
            return session.run(state, state[script], log, self._cancelled, request.timeout)
        except Failure as failure:
            return context.abort(grpc.StatusCode.UNKNOWN, str(failure))


def main():
    # The engine decides what Ctrl-C means, and shows whatever a plugin prints.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("paramiko").addHandler(logging.NullHandler())
    address = next(word for word in reversed(sys.argv) if not word.startswith("-"))
    engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(address))
    server = grpc.server(ThreadPoolExecutor(max_workers=256), options=_GRPC_OPTIONS)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(Provider(engine), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main()

"""Running one command over SSH."""

import contextlib
import json
import threading

import paramiko

from tests.lab.plugins.command.dialing import Dialer, Failure


def run(state, command, log, cancelled, timeout):
    """Return the outputs `stdout` and `stderr`. As in the official plugin, nothing interrupts a running command."""
    with contextlib.ExitStack() as resources:
        transport = Dialer(resources, log, cancelled, timeout).connect(state["connection"])
        try:
            channel = transport.open_session()
            _set_environment(channel, state, log)
            channel.exec_command(command)
        except paramiko.SSHException, OSError, EOFError:
            raise Failure("EOF") from None

        both, outputs = [], {}
        logged = state.get("logging", "stdoutAndStderr").lower()

        def collect(name, stream):
            lines = []
            for raw in stream:
                line = raw.decode(errors="replace")
                lines.append(line)
                both.append(line)
                if name in logged:
                    log(line.rstrip("\r\n"))
            outputs[name] = "".join(lines).removesuffix("\n")

        feeding = threading.Thread(target=_feed, args=(channel, state.get("stdin", "")), daemon=True)
        reading = threading.Thread(target=collect, args=("stderr", channel.makefile_stderr("rb")), daemon=True)
        feeding.start()
        reading.start()
        collect("stdout", channel.makefile("rb"))
        reading.join()
        status = channel.recv_exit_status()

    if status == 0:
        return outputs
    lost = "wait: remote command exited without exit status or exit signal"
    cause = lost if status == -1 else f"Process exited with status {status}"
    raise Failure(f"{cause}: running {json.dumps(command, ensure_ascii=False)}:\n{''.join(both)}")


def _feed(channel, text):
    # A command may end without reading its input.
    with contextlib.suppress(OSError, EOFError):
        channel.sendall(text.encode())
        channel.shutdown_write()


def _set_environment(channel, state, log):
    for name, value in state.get("environment", {}).items():
        if not _accepted(channel.get_transport(), name, value):
            log(_refusal(name), "ERROR")
            raise Failure(f'could not set environment variable "{name}": ssh: setenv failed')
        channel.set_environment_variable(name, value)
    for output in ("stdout", "stderr") if state.get("addPreviousOutputInEnv", True) else ():
        name, value = f"PULUMI_COMMAND_{output.upper()}", state.get(output)
        if value and _accepted(channel.get_transport(), name, value):
            channel.set_environment_variable(name, value)
        elif value:
            log(_refusal(name), "WARNING")


def _accepted(transport, name, value):
    """Ask on a spare channel: paramiko's setenv wants no answer, and it closes a channel on any refusal."""
    with transport.open_session() as spare:
        request = paramiko.Message()
        request.add_byte(paramiko.common.cMSG_CHANNEL_REQUEST)
        request.add_int(spare.remote_chanid).add_string("env").add_boolean(True).add_string(name).add_string(value)
        spare._event_pending()
        transport._send_user_message(request)
        try:
            spare._wait_for_event()
        except paramiko.SSHException:
            return False
        return True


def _refusal(name):
    return f"Unable to set '{name}'. This only works if your SSH server is configured to accept it via AcceptEnv."

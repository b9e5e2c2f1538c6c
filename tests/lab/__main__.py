"""The lab's command line."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.lab import parts, site, tools
from tests.lab.layout import LabError
from tests.lab.locking import exclusive

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 20


def install_tools():
    """install Pulumi, kubeadm, kubectl, PowerShell and actionlint into .tools (needs no root)"""
    tools.install()


def build():
    """build the guest image, the mirror, the registry and the plugins"""
    parts.build()


def up():
    """build, then start the site unless it is running"""
    parts.build()
    with _turn():
        if not site.running():
            site.start()


def down():
    """end the site and everything in it"""
    if site.inside():
        raise LabError("the site cannot be taken down from inside")
    with _turn():
        site.stop()


def run(*argv):
    """wait for a turn, then run a command in the site, starting and ending the site if it is not running"""
    if site.inside():
        return enter(*argv)
    parts.build()
    with _turn():
        if site.running():
            return enter(*argv)
        site.start()
        try:
            return enter(*argv)
        finally:
            for number in _ENDING_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            site.stop()


def enter(*argv):
    """run a command in the running site"""
    if site.plugins() != parts.PLUGINS.path:
        print(f"lab: plugins: those in {site.plugins()} first, then the lab's own", file=sys.stderr)
    else:
        print("lab: plugins: the lab's own (libvirt 0.5.4 rebuilt, a stand-in for command 1.2.1)", file=sys.stderr)
    child = site.spawn(argv)
    try:
        code = child.wait()
    except _Signalled as signalled:
        code = _let_finish(child, signalled.args[0])
    return code if code >= 0 else 128 - code


class _Signalled(BaseException):
    pass


def _raise_signalled(number, _frame):
    raise _Signalled(number)


def _let_finish(child, number):
    # Ctrl-C has reached the child already, and Pulumi takes a second one as an order to abandon its state.
    if number != signal.SIGINT or not _in_foreground():
        child.send_signal(number)
    try:
        return child.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired, _Signalled:
        child.kill()
        return child.wait()


def _in_foreground():
    return any(os.isatty(stream) and os.tcgetpgrp(stream) == os.getpgrp() for stream in (0, 1, 2))


def _turn():
    return exclusive(Path("/run/kubehatch-lab.lock"), "waiting for another `run` to finish")


def main():
    commands = {"tools": install_tools, "build": build, "up": up, "down": down, "run": run, "enter": enter}
    parser = argparse.ArgumentParser(prog="python -m tests.lab")
    choices = parser.add_subparsers(dest="command", required=True)
    for name, command in commands.items():
        choice = choices.add_parser(name, help=command.__doc__)
        if command in (run, enter):
            choice.add_argument("argv", nargs=argparse.PARSER, metavar="COMMAND")
    arguments = parser.parse_args()

    for number in _ENDING_SIGNALS:
        signal.signal(number, _raise_signalled)
    # libvirt's own user, and nobody, must be able to read what root builds.
    os.umask(0o022)
    try:
        if arguments.command != "tools" and os.geteuid() != 0:
            raise LabError(f"`{arguments.command}` makes namespaces and mounts, so it needs root")
        argv = getattr(arguments, "argv", [])
        return commands[arguments.command](*(argv[1:] if argv[:1] == ["--"] else argv))
    except LabError as error:
        return f"lab: {error}"
    except _Signalled as signalled:
        return 128 + signalled.args[0]


if __name__ == "__main__":
    sys.exit(main())

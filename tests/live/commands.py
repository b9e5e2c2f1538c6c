"""Runs the `kubehatch` command as a user does, and interrupts it."""

import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.lab.waiting import until

PRINTED = []
"""All that it has printed."""


def kubehatch(stack, *arguments, status=0):
    with stack.start("kubehatch", *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        output = process.communicate()[0]
    print(output)
    PRINTED.append(output)
    assert process.returncode == status
    assert "Traceback" not in output
    return output


def reach(stack, line, *arguments):
    """A run that has just printed the line, and its engine."""
    process = stack.start("kubehatch", *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    seen = []
    for printed in process.stdout:
        seen.append(printed)
        if printed.rstrip().endswith(line):
            print("".join(seen))
            return process, psutil.Process(process.pid).children()[0]
    pytest.fail("".join(seen))


def kill(process, engine):
    """As the kernel would when out of memory: the engine's plugins are not told."""
    plugins = engine.children(recursive=True)
    providers = [plugin for plugin in plugins if "pulumi.dynamic" in plugin.cmdline()]
    process.kill()
    engine.kill()
    process.communicate()
    until(lambda: not any(map(_runs, providers)), "the dynamic provider to end by itself", seconds=5)
    for plugin in plugins:
        with suppress(psutil.NoSuchProcess):
            plugin.kill()


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE

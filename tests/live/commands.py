"""Runs the `kubehatch` command as a user does, and interrupts it."""

import subprocess

import psutil
import pytest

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
    for member in (process, *engine.children(recursive=True), engine):
        member.kill()
    process.communicate()

"""Finding and ending the first process of a PID namespace, which takes the whole namespace with it."""

import contextlib
import os
import signal
from pathlib import Path

from tests.lab.waiting import until


def living(record):
    """The process whose /proc/PID/stat was copied to the file `record`, or None once it has ended."""
    try:
        pid, _, started = _parse(record.read_text())
        _, state, actually_started = _parse(Path(f"/proc/{pid}/stat").read_text())
    except FileNotFoundError, ProcessLookupError, ValueError:
        return None
    # The start time tells the process from a later one that was given its number.
    return pid if started == actually_started and state not in "ZX" else None


def kill(record):
    if pid := living(record):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        until(lambda: not living(record), f"process {pid} to end")


def _parse(stat):
    head, tail = stat.rsplit(")", 1)
    fields = tail.split()
    return int(head.split()[0]), fields[0], fields[19]

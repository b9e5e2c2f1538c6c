"""Runs whole commands against the clock, and keeps what each case took."""

import re
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress

import psutil

from tests.lab.layout import STATE
from tests.lab.stack import Stack

seconds = defaultdict(list)
"""By case."""
memory = defaultdict(list)
"""By case: the most bytes that all of a command's processes held together."""
spans = defaultdict(list)
"""By resource: when its creation began and ended."""


def new_stack(settings):
    return Stack(tempfile.mkdtemp(dir=STATE), settings)


@contextmanager
def clock(case):
    start = time.monotonic()
    yield start
    seconds[case].append(time.monotonic() - start)
    print(f"{case}: {seconds[case][-1]:.1f} s", flush=True)


def timed(case, stack, *command, weigh=False):
    """Returns the command's lines, each with the time at which it came."""
    with clock(case) as start, stack.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        if weigh:
            threading.Thread(target=_weigh, args=(case, psutil.Process(process.pid))).start()
        lines = [(time.monotonic() - start, line) for line in process.stdout]
    assert process.returncode == 0, "".join(line for _, line in lines)
    return lines


def pulumi(case, stack, *arguments, weigh=False, **changes):
    stack.configure(**changes)
    return timed(case, stack, "pulumi", *arguments, "--non-interactive", "--color=never", weigh=weigh)


def up(case, stack, **changes):
    return pulumi(case, stack, "up", "--yes", **changes)


def note_spans(lines):
    began = {}
    for moment, line in lines:
        if line.startswith("Updating ("):
            spans["(the preview)"].append((0, moment))
        if found := re.search(r" cluster-(\S+) (creating|created)", line):
            began.setdefault(found[1], moment)
            if found[2] == "created":
                spans[found[1]].append((began[found[1]], moment))


def _weigh(case, root):
    memory[case].append(0)
    while root.is_running():
        with suppress(psutil.Error):
            held = sum(process.memory_info().rss for process in (root, *root.children(recursive=True)))
            memory[case][-1] = max(memory[case][-1], held)
        time.sleep(0.2)

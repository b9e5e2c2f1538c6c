"""Times whole commands, each on fresh hosts and in turn, and prints medians and their ratios to the baseline's."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict

from benchmarks import baseline
from tests.lab import settings
from tests.lab.fleet import Fleet
from tests.lab.layout import STATE
from tests.lab.stack import Stack

RATIOS = ("create", "create_stock", "no_change", "add_worker", "remove_worker")
times = defaultdict(list)
steps = defaultdict(list)


def new_stack(chosen):
    return Stack(tempfile.mkdtemp(dir=STATE), chosen)


def timed(case, stack, *command):
    start = time.monotonic()
    with stack.start(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        lines = [(time.monotonic() - start, line) for line in process.stdout]
    assert process.returncode == 0, "".join(line for _, line in lines)
    times[case].append(time.monotonic() - start)
    print(f"{case}: {times[case][-1]:.1f} s", flush=True)
    return lines


def up(case, stack, **changes):
    stack.configure(**changes)
    return timed(case, stack, "pulumi", "up", "--yes", "--non-interactive", "--color=never")


def note_steps(lines):
    began = {}
    for moment, line in lines:
        if found := re.search(r" cluster-(\S+) (creating|created)", line):
            began.setdefault(found[1], moment)
            if found[2] == "created":
                steps[found[1]].append((began[found[1]], moment))


def main_round():
    with Fleet() as fleet:
        times["baseline"].append(baseline.create(fleet.control_planes(3), fleet.workers(2)))
        print(f"baseline: {times['baseline'][-1]:.1f} s", flush=True)
    with Fleet() as fleet:
        stack = new_stack(settings.for_containers(fleet.control_planes(3), fleet.workers(2)))
        note_steps(up("create", stack))
        up("no_change", stack)
        timed("preview", stack, "pulumi", "preview", "--non-interactive")
        timed("no_change_cli", stack, "kubehatch", "up", "--yes")
        up("add_worker", stack, workers={"compute": settings.pool(fleet.workers(3))})
        up("remove_worker", stack, workers={"compute": {"hosts": {"compute-03": None}}})
        timed("destroy", stack, "pulumi", "destroy", "--yes", "--non-interactive")
    with Fleet(prepared=False) as fleet:
        up("create_stock", new_stack(settings.for_containers(fleet.control_planes(3), fleet.workers(2))))
    stack = new_stack(settings.for_vms(workers={"compute": {"count": 199}}))
    timed("validate_200", stack, "kubehatch", "validate", stack.file.name, "--json")
    timed("render_200", stack, "kubehatch", "render", stack.file.name, "--node=compute-199")
    timed("plan_200", stack, "kubehatch", "plan", "--from", stack.file.name, "--to", stack.file.name, "--json")


def scale_round():
    for workers in (2, 12):
        with Fleet() as fleet:
            up(
                f"create_1+{workers}",
                new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(workers))),
            )
    for vms in (20, 200):
        stack = new_stack(settings.for_vms(workers={"compute": {"count": vms - 1}}))
        timed(f"preview_{vms}_vms", stack, "pulumi", "preview", "--non-interactive")


def report():
    medians = {case: statistics.median(seconds) for case, seconds in times.items()}
    print(f"\n{'case':18}{'median':>9}{'of baseline':>13}  runs")
    for case, median in medians.items():
        runs = " ".join(f"{seconds:.1f}" for seconds in times[case])
        print(f"{case:18}{median:7.1f} s{median / medians['baseline']:13.3f}  {runs}")
    print("\nwhere the time of `create` goes (a mark is a second)")
    spans = {name: [statistics.median(ends) for ends in zip(*pairs, strict=True)] for name, pairs in steps.items()}
    for name, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
        if end - start >= 0.5:
            print(f"{name:24}{' ' * round(start)}{'#' * max(round(end) - round(start), 1)} {end - start:.1f} s")
    print(json.dumps({case: round(medians[case] / medians["baseline"], 3) for case in RATIOS}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--scale", action="store_true", help="also time 1+12 against 1+2, and previews of 200 and 20 VMs"
    )
    arguments = parser.parse_args()
    for _ in range(arguments.rounds):
        main_round()
        if arguments.scale:
            scale_round()
    report()

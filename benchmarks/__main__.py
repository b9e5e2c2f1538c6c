"""Times whole commands, each on fresh hosts and in turn, and prints medians and their ratios to the baseline's."""

import argparse
import json
from pathlib import Path
from statistics import median

from benchmarks import baseline, chart
from benchmarks.timing import clock, memory, new_stack, note_spans, pulumi, seconds, spans, timed, up
from kubehatch.automation import ClusterStack
from tests.lab import settings
from tests.lab.fleet import Fleet

RATIOS = ("create", "create_stock", "no_change", "add_worker", "remove_worker")


def three_and_two(fleet, **overrides):
    return new_stack(settings.for_containers(fleet.control_planes(3), fleet.workers(2), **overrides))


def by_hand(case, control_planes, workers):
    with Fleet() as fleet:
        create = baseline.staged(fleet.control_planes(control_planes), fleet.workers(workers))
        with clock(case):
            create()


def main():
    by_hand("baseline", 3, 2)
    with Fleet() as fleet:
        stack = three_and_two(fleet)
        note_spans(up("create", stack))
        up("no_change", stack)
        pulumi("preview", stack, "preview")
        timed("no_change_cli", stack, "kubehatch", "up", "--yes")
        up("add_worker", stack, workers={"compute": settings.pool(fleet.workers(3))})
        up("remove_worker", stack, workers={"compute": {"hosts": {"compute-03": None}}})
        pulumi("destroy", stack, "destroy", "--yes")
    with Fleet(prepared=False) as fleet:
        up("create_stock", three_and_two(fleet))
    stack = new_stack(settings.for_vms(workers={"compute": {"count": 199}}))
    timed("validate_200", stack, "kubehatch", "validate", stack.file.name, "--json")
    timed("render_200", stack, "kubehatch", "render", stack.file.name, "--node=compute-199")
    timed("plan_200", stack, "kubehatch", "plan", "--from", stack.file.name, "--to", stack.file.name, "--json")


def scale():
    for workers in (2, 12):
        by_hand(f"baseline_1+{workers}", 1, workers)
        with Fleet() as fleet:
            stack = new_stack(settings.for_containers(fleet.control_planes(1), fleet.workers(workers)))
            up(f"create_1+{workers}", stack)
    for vms in (20, 200):
        stack = new_stack(settings.for_vms(workers={"compute": {"count": vms - 1}}))
        pulumi(f"preview_{vms}_vms", stack, "preview", weigh=True)


def others():
    with Fleet(version=settings.EARLIER_VERSION) as fleet:
        stack = three_and_two(fleet, kubernetesVersion=settings.EARLIER_VERSION)
        api = ClusterStack.open(stack.name, stack.folder, env=stack.environment)
        with clock("create_api"):
            api.up()
        with clock("no_change_api"):
            api.up()
        up("upgrade", stack, kubernetesVersion=settings.VERSION)
    with Fleet() as fleet:
        timed("create_cli", three_and_two(fleet), "kubehatch", "up", "--yes")
    with Fleet(prepared=False) as fleet:
        up("create_no_cache", three_and_two(fleet, downloads={"cache": "none"}))
    stack = new_stack(settings.for_vms(workers={"compute": {"count": 0}}, downloads={"cache": "none"}))
    pulumi("create_vm", stack, "up", "--yes", *settings.MACHINES_ONLY)
    pulumi("destroy_vm", stack, "destroy", "--yes")


def report(picture):
    medians = {case: median(runs) for case, runs in seconds.items()}
    print(f"\n{'case':18}{'median':>9}{'of baseline':>13}  runs")
    for case, middle in medians.items():
        runs = " ".join(f"{run:.1f}" for run in seconds[case])
        held = f" ({median(memory[case]) / 2**20:.0f} MiB)" if case in memory else ""
        print(f"{case:18}{middle:7.1f} s{middle / medians['baseline']:13.3f}  {runs}{held}")
    middles = [(name, *map(median, zip(*pairs, strict=True))) for name, pairs in spans.items()]
    steps = sorted((row for row in middles if row[2] - row[1] >= 0.5), key=lambda row: row[1:])
    rows = [("(kubeadm by hand)", 0, medians["baseline"]), *steps]
    print(f"\nwhere the time of `create` goes (a mark is a second)\n{chart.as_text(rows)}")
    if picture:
        picture.write_text(chart.as_svg(rows))
    print(json.dumps({case: round(medians[case] / medians["baseline"], 3) for case in RATIOS}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--scale", type=int, default=0, help="rounds of 1+12 and 1+2, and of previews of 200 and 20 VMs"
    )
    parser.add_argument("--others", type=int, default=0, help="rounds of the API, the command, an upgrade and a VM")
    parser.add_argument("--chart", type=Path, help="also draw where the time goes, into this SVG file")
    arguments = parser.parse_args()
    for cases, rounds in ((main, arguments.rounds), (scale, arguments.scale), (others, arguments.others)):
        for _ in range(rounds):
            cases()
    report(arguments.chart)

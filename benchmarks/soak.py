"""Builds and destroys 3+2 on the same hosts, again and again. The first failure ends it: nothing is retried."""

import argparse
from statistics import median

from benchmarks.timing import new_stack, pulumi, seconds, up
from tests.lab import settings
from tests.lab.fleet import Fleet


def soak(rounds):
    with Fleet() as fleet:
        hosts = fleet.control_planes(3), fleet.workers(2)
        stack = new_stack(settings.for_containers(*hosts))
        for number in range(1, rounds + 1):
            print(f"round {number} of {rounds}", flush=True)
            up("create", stack)
            stack.save_kubeconfig()
            assert stack.ready_nodes() == {host.name for pool in hosts for host in pool}
            said = "".join(line for _, line in pulumi("destroy", stack, "destroy", "--yes"))
            assert "was not reset" not in said, said
    creates = seconds["create"]
    print(f"{rounds} rounds, no failure; {min(creates):.0f} to {max(creates):.0f} s, median {median(creates):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make soak ARGS=")
    parser.add_argument("--rounds", type=int, default=30)
    soak(parser.parse_args().rounds)

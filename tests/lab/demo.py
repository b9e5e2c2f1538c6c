"""`make demo`: the real `pulumi up` for one control plane and one worker, left running in the lab."""

import os
import sys

from tests.lab import settings
from tests.lab.fleet import Fleet
from tests.lab.layout import STATE
from tests.lab.stack import Stack

FOLDER = STATE / "demo"


def main(kind):
    if FOLDER.exists():
        return "a demo is already there; `make lab-down` removes it"
    if kind == "vms":
        chosen = settings.for_two_vms()
    elif kind == "containers":
        fleet = Fleet(prepared=False)
        chosen = settings.for_containers(fleet.control_planes(1), fleet.workers(1))
    else:
        return f"HOSTS is vms or containers, not {kind}"
    stack = Stack(FOLDER, chosen)
    if status := stack.start("pulumi", "up", "--yes").wait():
        return status
    stack.save_kubeconfig()
    print(stack.kubectl("get", "nodes", "--output=wide"))
    print("The cluster stays up until `make lab-down`. Use it with: make kubectl ARGS='get pods -A'")
    return 0


if __name__ == "__main__":
    if sys.argv[1] == "kubectl":
        os.execvp("kubectl", ["kubectl", f"--kubeconfig={FOLDER / 'kubeconfig'}", *sys.argv[2:]])
    sys.exit(main(sys.argv[1]))

"""The stand-in's state. These files run on the host, under Debian's older Python, with its drive C as their folder."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

DRIVE = Path(os.environ["LAB_DRIVE"])
LAB = DRIVE / "lab"
REGISTRY = LAB / "registry"
SETTINGS = json.loads((LAB / "settings.json").read_text())
LIVE = SETTINGS["live"]
"""Whether this is a host of its own, whose services, routes and power are real."""


def load(name, default):
    path = LAB / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else default


def save(name, value):
    (draft := LAB / f"{name}.{os.getpid()}").write_text(json.dumps(value))
    draft.replace(LAB / f"{name}.json")


def note(event):
    with (LAB / "events").open("a") as events:
        events.write(f"{event}\n")


def takes_fault(name):
    """True once for each time that a test asked for the fault."""
    asked = (LAB / "faults" / name).exists()
    (LAB / "faults" / name).unlink(missing_ok=True)
    return asked


def split_command_line(line):
    """As CommandLineToArgvW does."""
    words, word, slashes, quoted = [], None, 0, False
    for character in f"{line} ":
        if character == "\\":
            slashes += 1
            continue
        if character == '"':
            word = (word or "") + "\\" * (slashes // 2) + '"' * (slashes % 2)
            quoted ^= slashes % 2 == 0
        else:
            word = (word or "") + "\\" * slashes if slashes else word
            if character not in " \t" or quoted:
                word = (word or "") + character
            elif word is not None:
                words, word = [*words, word], None
        slashes = 0
    return words


def detach(*argv):
    log = (LAB / "background.log").open("a")
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    log.close()
    return process


def start_task(name):
    task = load(f"task-{name}", None)
    process = detach(DRIVE / "Windows/System32" / task["Execute"], *split_command_line(task["Argument"]))
    save(f"task-{name}", task | {"Pid": process.pid})


def boot():
    """What a restart does: pending features finish, and the host endpoint's interface and the routes are gone."""
    note("boot")
    save("boot", time.time_ns() // 100 + 116444736 * 10**9)
    save("features", {name: state.replace("EnablePending", "Enabled") for name, state in load("features", {}).items()})
    first = [{"Index": 4, "Alias": "Ethernet", "Address": SETTINGS["address"]}]
    save("interfaces", load("interfaces", first)[:1])
    shutil.rmtree(LAB / "routes", ignore_errors=True)
    (LAB / "routes").mkdir()
    (LAB / "shutdown.json").unlink(missing_ok=True)
    (REGISTRY / "SOFTWARE/Microsoft/Windows NT/CurrentVersion/Winlogon/AutoLogonChecked").mkdir(0o755, True, True)
    for task in LAB.glob("task-*.json"):
        start_task(task.stem.removeprefix("task-"))

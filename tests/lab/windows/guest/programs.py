"""Windows' own programs: `programs.py NAME ARGUMENTS...`. Each refuses what the real one does not take."""

import base64
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import services
import system
from system import DRIVE, LAB, LIVE, REGISTRY, SETTINGS

FEATURES = ("Containers", "Microsoft-Hyper-V", "Microsoft-Hyper-V-Online")


def powershell(*arguments):
    *options, mode, value = arguments
    if options != ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass"]:
        sys.exit(f"powershell.exe: unknown options {options}")
    os.environ["LAB_SCRIPT"] = value
    script = {
        "-EncodedCommand": lambda: base64.b64decode(value).decode("utf-16-le"),
        "-File": lambda: "& $env:LAB_SCRIPT",
    }
    text = f"Import-Module '{Path(__file__).with_name('Windows.psm1')}'\n{script[mode]()}"
    os.environ |= {
        "SystemRoot": "C:/Windows",
        "HOME": str(LAB),
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    encoded = base64.b64encode(text.encode("utf-16-le")).decode()
    os.execv(SETTINGS["pwsh"], [SETTINGS["pwsh"], "-NoProfile", "-NonInteractive", "-EncodedCommand", encoded])


def dism(image, action, feature, *options):
    options += (image,)
    name = feature.removeprefix("/FeatureName:")
    states = {"/Enable-Feature": "EnablePending", "/Disable-Feature": "Disabled"}
    if name not in FEATURES or not {"/Online", "/NoRestart"} <= set(options) <= {
        "/Online",
        "/NoRestart",
        "/Quiet",
        "/All",
    }:
        sys.exit(87)
    system.note(f"dism {action} {name}")
    while (LAB / "faults/hold").exists():
        time.sleep(0.2)
    if system.takes_fault(f"restart-in-{name}"):
        restart("0")
        signal.pause()
    system.save("features", system.load("features", {}) | {name: states[action]})


def reg(verb, key, *options):
    named = dict(zip(options[:-1:2], options[1::2], strict=True))
    if verb != "add" or options[-1] != "/f" or named.keys() != {"/v", "/t", "/d"} or not key.startswith("HKLM\\"):
        sys.exit("ERROR: Invalid syntax.")
    (folder := REGISTRY.joinpath(*key.split("\\")[1:])).mkdir(parents=True, exist_ok=True)
    (folder / named["/v"]).write_text(named["/d"])


def shutdown(*arguments):
    if arguments == ("/s", "/t", "0", "/f"):
        system.note("power off")
        return
    if not (found := re.fullmatch(r"/r /t (\d+) /d p:\d+:\d+ /c .+", " ".join(arguments))):
        sys.exit("shutdown.exe: invalid arguments")
    if not system.load("shutdown", False):
        system.save("shutdown", True)
        system.detach(DRIVE / "Windows/System32/restart", found[1])


def restart(seconds):
    time.sleep(int(seconds))
    if LIVE:
        subprocess.run(["systemctl", "reboot"], check=True)
    else:
        os.kill(system.load("listener", None), signal.SIGHUP)


def msiexec(*arguments):
    if arguments[0] != "/i" or not Path(arguments[1]).is_file() or "/qn" not in arguments:
        sys.exit("This installation package could not be opened.")
    (folder := DRIVE / "Program Files/Cloudbase Solutions/Cloudbase-Init/conf").mkdir(parents=True, exist_ok=True)
    (folder / "Unattend.xml").write_text("<unattend/>")


def sysprep(*arguments):
    """As the real one, it exits 0 whether it worked or not."""
    *options, answers = arguments
    folder = DRIVE / "Windows/System32/Sysprep"
    known = options == ["/generalize", "/oobe", "/quit", "/quiet"] and Path(answers.removeprefix("/unattend:")).exists()
    if known and not system.takes_fault("sysprep"):
        (folder / "Sysprep_succeeded.tag").touch()
    else:
        (folder / "Panther").mkdir(exist_ok=True)
        (folder / "Panther/setuperr.log").write_text("Error SYSPRP A fatal error occurred\n")


def cmd(*arguments):
    if arguments[:2] != ("/c", "copy") or arguments[3:] != ("COM1",):
        sys.exit("The syntax of the command is incorrect.")
    system.note(f"serial {Path(arguments[2]).read_text().strip()}")


def w32tm(*arguments):
    if not (
        found := re.fullmatch(r"/config\|/manualpeerlist:(.+)\|/syncfromflags:(\w+)\|/update", "|".join(arguments))
    ):
        sys.exit("The following arguments were unexpected")
    system.note(f"time {found[2]} {found[1]}")


def curl(*arguments):
    status = subprocess.run(["curl", *arguments]).returncode
    # Any file is a program to Windows.
    if not status and "--output" in arguments:
        Path(arguments[arguments.index("--output") + 1]).chmod(0o755)
    sys.exit(status)


def tar(*arguments):
    os.execvp("tar", ["tar", "--force-local", "--no-same-owner", *arguments])


PROGRAMS = {
    "powershell.exe": powershell,
    "dism.exe": dism,
    "reg.exe": reg,
    "shutdown.exe": shutdown,
    "curl.exe": curl,
    "tar.exe": tar,
    "w32tm.exe": w32tm,
    "msiexec.exe": msiexec,
    "Sysprep/sysprep.exe": sysprep,
    "cmd.exe": cmd,
    "sc.exe": services.sc,
    "scm": services.scm,
    "restart": restart,
    "start-task": system.start_task,
}

if __name__ == "__main__":
    os.chdir(DRIVE)
    PROGRAMS[sys.argv[1]](*sys.argv[2:])

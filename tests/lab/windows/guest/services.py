"""The service manager. On a host of its own each service is a systemd unit, which the Linux kubeadm can drive too."""

import json
import os
import subprocess
import sys
from pathlib import Path

import system
from system import DRIVE, LAB, LIVE, REGISTRY

KEYS = REGISTRY / "SYSTEM/CurrentControlSet/Services"

# What the Linux builds need in place of what only Windows builds know.
_FLAGS = {
    "--windows-service": [],
    "--run-service": [],
    "--network-name=cbr0": [],
    "--proxy-mode=kernelspace": ["--proxy-mode=nftables", "--conntrack-max-per-core=0"],
    "--container-runtime-endpoint=npipe:////./pipe/containerd-containerd": [
        "--container-runtime-endpoint=unix:///run/containerd/containerd.sock"
    ],
}
_CRI = '[plugins."io.containerd.grpc.v1.cri"]\n'


def _systemctl(*arguments):
    return subprocess.run(["systemctl", *arguments], check=True, capture_output=True, text=True).stdout


def _find(name):
    return system.load(f"service-{name}", None) or sys.exit(f"Cannot find any service with service name '{name}'.")


def define(name, **changes):
    service = system.load(f"service-{name}", {"Name": name, "State": "Stopped", "ProcessId": 0}) | changes
    system.save(f"service-{name}", service)
    (KEYS / name).mkdir(parents=True, exist_ok=True)
    if not LIVE:
        return
    needs = " ".join(f"{other}.service" for other in service.get("DependsOn", []) if other != "hns")
    unit = Path(f"/etc/systemd/system/{name}.service")
    text = (
        f"[Unit]\nRequires={needs}\nAfter={needs}\nStartLimitIntervalSec=0\n"
        f"[Service]\nExecStart={DRIVE / 'Windows/System32/scm'} run {name}\n"
        f"KillMode={'process' if name == 'containerd' else 'control-group'}\nDelegate=yes\n"
        f"Restart={'always' if service.get('Restarts') else 'no'}\nRestartSec=1\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    if not unit.exists() or unit.read_text() != text:
        unit.write_text(text)
        _systemctl("enable" if service["StartMode"] == "Automatic" else "disable", name)


def query(name):
    if (service := system.load(f"service-{name}", None)) and LIVE:
        pid = int(_systemctl("show", "--value", "--property=MainPID", name))
        service |= {"State": "Running" if pid else "Stopped", "ProcessId": pid}
    print(json.dumps(service))


def start(name):
    words = system.split_command_line(_find(name)["PathName"])
    if not Path(words[0]).is_file():
        sys.exit(f"Cannot start service {name}: the system cannot find {words[0]}.")
    if not {"--windows-service", "--run-service"} & set(words):
        sys.exit(f"Cannot start service {name}: it did not respond to the start request in a timely fashion.")
    if system.load("features", {}).get("Containers") != "Enabled":
        sys.exit(f"Cannot start service {name}: the Containers feature is not enabled.")
    system.note(f"start {name}")
    _systemctl("start", name) if LIVE else define(name, State="Running")


def stop(name):
    _find(name)
    system.note(f"stop {name}")
    _systemctl("stop", name) if LIVE else define(name, State="Stopped")


def sc(verb, name, *arguments):
    if not system.load(f"service-{name}", None):
        sys.exit("[SC] OpenService FAILED 1060")
    if verb == "failure" and arguments[::2] == ("reset=", "actions="):
        define(name, Restarts=arguments[3].startswith("restart/"))
    elif verb == "delete" and not arguments:
        (LAB / f"service-{name}.json").unlink()
        if LIVE:
            _systemctl("disable", name)
            Path(f"/etc/systemd/system/{name}.service").unlink()
    else:
        sys.exit(f"sc.exe: invalid arguments: {verb} {arguments}")


def run(name):
    """Becomes the service's process, with nowhere to write but the log that its command names."""
    argv = []
    for word in system.split_command_line(_find(name)["PathName"]):
        argv += _FLAGS.get(word, [word.replace("=C:/", "=/")])
    output = os.devnull
    if name == "containerd":
        flags = dict(word.split("=", 1) for word in argv[1:])
        output = flags.pop("--log-file")
        ours = Path(flags["--config"]).read_text().replace('"C:/', '"/')
        (LAB / "containerd.toml").write_text(ours.replace(_CRI, f"{_CRI}restrict_oom_score_adj = true\n"))
        argv[1:] = [f"{flag}={value}" for flag, value in (flags | {"--config": LAB / "containerd.toml"}).items()]
    if (environment := KEYS / name / "Environment").exists():
        os.environ.update(setting.split("=", 1) for setting in json.loads(environment.read_text()))
    log = os.open(output, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.execv(argv[0], argv)


def scm(verb, name, changes="{}"):
    {"define": define, "query": query, "start": start, "stop": stop, "run": run}[verb](name, **json.loads(changes))

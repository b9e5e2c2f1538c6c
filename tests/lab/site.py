"""The site: namespaces with no uplink that hold libvirt, the mirror, the registry and the container hosts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.lab import cgroups, parts, pidfile, tools
from tests.lab.layout import CHECKOUT, HOME, HOST_NETWORK, MIRROR_PORT, REGISTRY_PORT, SERVER, SOURCE, STATE, LabError
from tests.lab.waiting import until

_INIT = STATE / "init"
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/sbin", "/sbin")


def inside():
    return Path("/run/kubehatch-site").exists()


def running():
    return inside() or pidfile.living(_INIT) is not None


def start():
    # A site that the machine's restart ended has left its folder.
    stop()
    STATE.mkdir(parents=True)
    try:
        cgroups.create()
        _wait_for_services(_launch())
    except BaseException:
        stop()
        raise


def stop():
    pidfile.kill(_INIT)
    cgroups.remove()
    if STATE.exists():
        shutil.rmtree(STATE)


def spawn(argv, **options):
    """Start a command in the site, in the current folder, as a direct child that signals can reach."""
    argv = ["env", f"--chdir={Path.cwd()}", "--", *argv]
    if inside():
        return subprocess.Popen(argv, env=environment(), **options)
    if not (pid := pidfile.living(_INIT)):
        raise LabError("the site is not running: start it with `python -m tests.lab up`")
    with Path("/proc/self/ns/pid").open() as ours, Path(f"/proc/{pid}/ns/pid").open() as theirs:
        os.setns(theirs)
        try:
            argv = ["nsenter", f"--target={pid}", "--net", "--mount", *argv]
            return subprocess.Popen(argv, env=environment(), **options)
        finally:
            os.setns(ours)


def plugins():
    """The folder whose plugins Pulumi finds first."""
    chosen = os.environ.get("KUBEHATCH_PLUGINS")
    if chosen and not Path(chosen).is_dir():
        raise LabError(f"KUBEHATCH_PLUGINS names {chosen}, which is not a folder")
    return Path(chosen).resolve() if chosen else parts.PLUGINS.path


def environment():
    """The variables of a command in the site."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and name not in ("PYTHONDONTWRITEBYTECODE", "LIBVIRT_DEFAULT_URI")
    }
    ours = [plugins(), parts.PLUGINS.path, tools.BIN, CHECKOUT / ".venv" / "bin"]
    path = dict.fromkeys([*map(str, ours), *os.get_exec_path(), *_SYSTEM_PATH])
    return kept | {
        "PATH": os.pathsep.join(path),
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }


def as_unprivileged(argv, reach=()):
    """The argv that runs `argv` in the site as nobody, in the libvirt group only.

    The checkout, its Python, the plugins, the current folder and the folders in `reach` stay within its reach.
    Their own owners and modes still apply, so give nobody the folders that it must write to.
    """
    interpreter = Path(sys._base_executable).parent.parent
    folders = [CHECKOUT, Path(sys.prefix), Path(sys.base_prefix), interpreter, HOME, plugins(), *map(Path, reach)]
    folders = sorted({str(form) for folder in folders for form in (folder.absolute(), folder.resolve())})
    script = str(SOURCE / "boot" / "unprivileged.sh")
    home = f"UNPRIVILEGED_HOME={STATE / 'nobody'}"
    return ["unshare", "--mount", "env", home, "bash", script, *folders, "--", *map(str, argv)]


def _launch():
    mirror = [sys.executable, "-m", "tests.lab.mirror_server", parts.DOWNLOADS.path, parts.DISK.path]
    with (STATE / "site.log").open("w") as log:
        return subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--kill-child", "bash", SOURCE / "boot" / "site.sh", *mirror],
            cwd=CHECKOUT,
            env={
                "PATH": ":".join([*_SYSTEM_PATH, "/usr/local/bin", "/usr/bin", "/bin"]),
                "KUBEHATCH_LAB": HOME,
                "STATE": STATE,
                "SERVER": SERVER,
                "GATEWAY": f"{HOST_NETWORK}.1/24",
                "REGISTRY": parts.REGISTRY.path,
                "REGISTRY_PORT": str(REGISTRY_PORT),
            },
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _wait_for_services(holder):
    sockets = [f"{SERVER}:{port} " for port in (53, MIRROR_PORT, REGISTRY_PORT)] + ["/libvirt-sock ", "/virtlogd-sock "]

    def listening():
        if holder.poll() is not None:
            raise LabError("the site ended as it started")
        if not (STATE / "started").exists():
            return False
        probe = spawn(["ss", "--listening", "--numeric"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        listing = probe.communicate()[0]
        return all(socket in listing for socket in sockets)

    try:
        until(listening, "the site's services to listen")
    except LabError as error:
        logs = "".join(f"\n{log.name}: {log.read_text()[-1000:]}" for log in sorted(STATE.glob("*.log")))
        raise LabError(f"{error}{logs}") from None

"""The container images of a cluster, put together from Debian's and conda-forge's programs."""

import re
import subprocess
from pathlib import Path

from tests.lab import firewall
from tests.lab.layout import SOURCE
from tests.lab.registry import Storage

COREDNS_START = SOURCE / "recipes" / "coredns-start.sh"
ETCD_TAG = "3.5.16-0"
PAUSE_TAGS = ("3.10", "3.10.1", "3.10.2")
BUSYBOX = "lab/busybox:1"

_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_LOADER = "ld-linux-x86-64.so.2"


def publish(folder, debian, kubernetes):
    storage = Storage(folder)
    programs = debian / "unpacked" / "usr"

    def layer(entries):
        return storage.layer(entries | _libraries(debian, entries.values()))

    def commands(source, *names):
        return layer({f"usr/local/bin/{name}": source / name for name in names})

    busybox = programs / "bin" / "busybox"
    applets = {f"bin/{name}": "busybox" for name in _output(busybox, "--list").split()}
    shell = layer(applets | {"bin/busybox": busybox, "tmp": 0o1777})
    storage.image(BUSYBOX, [shell], Cmd=["sh"])

    firewall.publish(storage, layer, debian)

    pause = layer({"pause": programs / "bin" / "catatonit"})
    for tag in PAUSE_TAGS:
        storage.image(f"pause:{tag}", [pause], Entrypoint=["/pause", "-P"], User="65535:65535")

    storage.image(f"etcd:{ETCD_TAG}", [commands(programs / "bin", "etcd", "etcdctl", "etcdutl")], Cmd=["etcd"])

    coredns = layer({"coredns": kubernetes / "coredns" / "bin" / "coredns", "start": COREDNS_START})
    # Without the protocols' names, a restarted kube-proxy takes each Service's entry for a stale one, and deletes it.
    protocols = debian / "root" / "etc" / "protocols"
    nft = layer({"usr/local/bin/nft": programs / "sbin" / "nft", "etc/protocols": protocols})
    for release in kubernetes.glob("v*"):
        listed = _output(release / "bin" / "kubeadm", "config", "images", "list", "--kubernetes-version", release.name)
        for reference in (line.partition("/")[2] for line in listed.split()):
            name = reference.partition(":")[0]
            if name == "coredns/coredns":
                storage.image(reference, [shell, coredns], Entrypoint=["/start"])
            elif name.startswith("kube-"):
                extras = [nft] if name == "kube-proxy" else []
                storage.image(reference, [*extras, commands(release / "bin", name)], Cmd=[name])


def _libraries(debian, sources):
    """The shared libraries that the programs among `sources` load, as Debian 13's loader finds them."""
    folders = [debian / "root" / _LIBRARIES, debian / "unpacked" / _LIBRARIES]
    loader = folders[0] / _LOADER
    found = {}
    for program in (source for source in sources if isinstance(source, Path)):
        # The loader's --verify succeeds only for a program that is linked dynamically.
        if subprocess.run([loader, "--verify", program], capture_output=True).returncode == 0:
            listing = _output(loader, "--library-path", ":".join(map(str, folders)), "--list", program)
            needed = re.findall(r"^\s*([^/\s]+) => (/.+) \(", listing, re.MULTILINE)
            found |= {f"{_LIBRARIES}/{name}": Path(path) for name, path in needed}
            found[f"lib64/{_LOADER}"] = loader
    return found


def _output(*argv):
    return subprocess.check_output(argv, text=True)

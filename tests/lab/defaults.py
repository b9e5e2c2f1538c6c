"""The product's default versions, compiled from their Go modules. That takes long, so it is done only on demand.

`python -m tests.lab.defaults` builds them. It needs Go, a C compiler and libseccomp-dev.
"""

import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from kubehatch.spec import ClusterSpec
from tests.lab import images, parts
from tests.lab.cache import Part, scripted
from tests.lab.layout import SOURCE
from tests.lab.registry import Storage

_SPEC = ClusterSpec()
ETCD = "3.7.0"
VERSIONS = {
    "kubernetes": str(_SPEC.kubernetes_version),
    "etcd": ETCD,
    "containerd": str(_SPEC.versions.containerd),
    "runc": str(_SPEC.versions.runc),
    "cni-plugins": str(_SPEC.versions.cni_plugins),
}
_GO = shutil.which("go") or "/usr/local/go/bin/go"
_COMPILED = {
    name: scripted(f"compiled-{name}", SOURCE / "recipes" / "compile.sh", name, version, _GO)
    for name, version in VERSIONS.items()
}


def _programs(project):
    return _COMPILED[project].path / "bin"


def _make_downloads(folder):
    """Each under its publisher's name, with its publisher's kind of checksum."""

    def place(path):
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        return file

    def sign(file, sums, named=True):
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        file.with_name(sums).write_text(f"{digest}  {file.name}\n" if named else digest)

    def archive(project, path, inside, suffix):
        with tarfile.open(file := place(path), "w:gz", compresslevel=1) as tar:
            tar.add(_programs(project), inside)
        sign(file, file.name + suffix)

    for name in ("kubeadm", "kubelet", "kubectl"):
        file = place(f"dl.k8s.io/release/v{VERSIONS['kubernetes']}/bin/linux/amd64/{name}")
        file.hardlink_to(_programs("kubernetes") / name)
        sign(file, f"{name}.sha256", named=False)
    file = place(f"github.com/opencontainers/runc/releases/download/v{VERSIONS['runc']}/runc.amd64")
    file.hardlink_to(_programs("runc") / "runc")
    sign(file, "runc.sha256sum")
    release = f"github.com/containerd/containerd/releases/download/v{(version := VERSIONS['containerd'])}"
    archive("containerd", f"{release}/containerd-{version}-linux-amd64.tar.gz", "bin", ".sha256sum")
    release = f"github.com/containernetworking/plugins/releases/download/v{(version := VERSIONS['cni-plugins'])}"
    archive("cni-plugins", f"{release}/cni-plugins-linux-amd64-v{version}.tgz", ".", ".sha256")


def _make_registry(folder):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, f"v{VERSIONS['kubernetes']}").symlink_to(_COMPILED["kubernetes"].path)
        Path(scratch, "coredns").symlink_to(parts.KUBERNETES.path / "coredns")
        images.publish(folder, parts.DEBIAN.path, Path(scratch))
    listing = [_programs("kubernetes") / "kubeadm", "config", "images", "list"]
    listed = subprocess.check_output([*listing, "--kubernetes-version", VERSIONS["kubernetes"]], text=True).split()
    assert f"registry.k8s.io/etcd:{ETCD}-0" in listed, f"this kubeadm wants another etcd: {listed}"
    storage = Storage(folder)
    layer = storage.layer({f"usr/local/bin/{program.name}": program for program in _programs("etcd").iterdir()})
    storage.image(f"etcd:{ETCD}-0", [layer], Cmd=["etcd"])


DOWNLOADS = Part("default-downloads", _make_downloads, *_COMPILED.values(), Path(__file__))
REGISTRY = Part("default-registry", _make_registry, parts.REGISTRY, *_COMPILED.values(), Path(__file__))


def build():
    DOWNLOADS.build()
    REGISTRY.build()


if __name__ == "__main__":
    build()

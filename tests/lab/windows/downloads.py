"""The mirror's Windows downloads: the Linux builds, under the Windows builds' names."""

import contextlib
import hashlib
import tarfile
from pathlib import Path

from tests.lab import mirror, parts

_BINARIES = ("kubeadm", "kubelet", "kube-proxy", "kube-log-runner")
_ARCHIVED = {"bin/containerd": "bin/containerd.exe", "bin/ctr": "bin/ctr.exe", "./host-local": "./host-local.exe"}


def _make(folder):
    def publish(path, suffix, write):
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        write(file)
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        Path(f"{file}{suffix}").write_text(digest if file.suffix == ".exe" else f"{digest}  {file.name}\n")

    for version in parts.KUBERNETES_VERSIONS:
        for name in _BINARIES:
            source = parts.KUBERNETES.path / f"v{version}" / "bin" / name
            path = f"dl.k8s.io/release/v{version}/bin/windows/amd64/{name}.exe"
            publish(path, ".sha256", lambda file, source=source: file.symlink_to(source))
    for source in parts.DOWNLOADS.path.glob("github.com/container*/**/*-linux-amd64*gz"):
        path = str(source.relative_to(parts.DOWNLOADS.path)).replace("-linux-", "-windows-")
        suffix = ".sha256" if source.suffix == ".tgz" else ".sha256sum"
        publish(path, suffix, lambda file, source=source: _repack(source, file))


def _repack(source, target):
    with tarfile.open(source) as linux, tarfile.open(target, "w:gz", compresslevel=1) as windows:
        for member in linux:
            if member.name in _ARCHIVED:
                windows.addfile(member.replace(name=_ARCHIVED[member.name]), linux.extractfile(member))


PART = parts.Part("windows-downloads", _make, parts.DOWNLOADS, parts.KUBERNETES, Path(__file__))


def publish():
    PART.build()
    for file in PART.path.rglob("*"):
        if file.is_file():
            _serve(file.relative_to(PART.path))


@contextlib.contextmanager
def altered(path, content):
    mirror.override(path).unlink()
    try:
        with mirror.broken(path, content):
            yield
    finally:
        _serve(path)


def _serve(path):
    (link := mirror.override(str(path))).parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(PART.path / path)

"""Writing container images straight into docker-registry's storage."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path, PurePosixPath

_OCI = "application/vnd.oci.image"


class Storage:
    def __init__(self, folder):
        self._top = folder / "docker" / "registry" / "v2"
        self._unpacked = {}

    def layer(self, entries):
        """Store a gzipped layer. Each name maps to a Path to copy, a str to link to, or a folder's mode."""
        parents = {str(parent): 0o755 for name in entries for parent in PurePosixPath(name).parents[:-1]}
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, source in sorted((parents | entries).items()):
                member, content = tarfile.TarInfo(name), b""
                match source:
                    case Path():
                        content = source.read_bytes()
                        member.size, member.mode = len(content), 0o755
                    case str():
                        member.type, member.linkname = tarfile.SYMTYPE, source
                    case int():
                        member.type, member.mode = tarfile.DIRTYPE, source
                archive.addfile(member, io.BytesIO(content))
        layer = self._blob("layer.v1.tar+gzip", gzip.compress(buffer.getbuffer(), 2, mtime=0))
        self._unpacked[layer["digest"]] = f"sha256:{hashlib.sha256(buffer.getbuffer()).hexdigest()}"
        return layer

    def image(self, reference, layers, **settings):
        name, tag = reference.split(":")
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"], **settings},
            "rootfs": {"type": "layers", "diff_ids": [self._unpacked[layer["digest"]] for layer in layers]},
        }
        config = self._blob("config.v1+json", json.dumps(config).encode())
        manifest = {"schemaVersion": 2, "mediaType": f"{_OCI}.manifest.v1+json", "config": config, "layers": layers}
        digest = self._blob("manifest.v1+json", json.dumps(manifest).encode())["digest"]

        links = {f"_layers/{blob['digest']}": blob["digest"] for blob in (config, *layers)}
        links |= {f"_manifests/revisions/{digest}": digest, f"_manifests/tags/{tag}/current": digest}
        for place, target in links.items():
            _write(self._top / "repositories" / name / place.replace(":", "/") / "link", target.encode())

    def _blob(self, kind, content):
        digest = hashlib.sha256(content).hexdigest()
        _write(self._top / "blobs" / "sha256" / digest[:2] / digest / "data", content)
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)

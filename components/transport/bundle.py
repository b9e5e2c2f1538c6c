"""A Linux step as one fixed command and its standard input, so that no value ever meets a shell's parser."""

import base64
import gzip
import io
import tarfile
from functools import cache
from importlib import resources

from .step import Step

_SCRIPTS = resources.files("kubehatch.scripts") / "linux"


@cache
def command() -> str:
    lines = (_SCRIPTS / "unpack.sh").read_text().splitlines()
    return "\n".join(line for line in lines if not line.startswith("#"))


def pack(node: str, step: Step) -> str:
    entries: dict[str, str | bytes] = {**_scripts(step.name)}
    for name, value in {**step.values, "NODE": node, "STEP": step.name, "DEADLINE": str(step.deadline)}.items():
        if isinstance(value, str):
            entries[f"values/{name}"] = value
        else:
            entries[f"lists/{name}"] = "".join(f"{item}\0" for item in value)
    entries |= {f"files{path}": content for path, content in step.files.items()}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in entries.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))
    return base64.b64encode(gzip.compress(archive.getvalue(), compresslevel=4, mtime=0)).decode()


@cache
def _scripts(name: str) -> dict[str, bytes]:
    """The step's script, the runner and its library, and the folder of the step's name if there is one."""
    paths = ["run.sh", f"{name}.sh"]
    for folder in ("lib", name):
        if (_SCRIPTS / folder).is_dir():
            paths += sorted(f"{folder}/{entry.name}" for entry in (_SCRIPTS / folder).iterdir())
    return {path: _SCRIPTS.joinpath(path).read_bytes() for path in paths}

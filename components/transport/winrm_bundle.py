"""A Windows step as one fixed command and its standard input, so that no value ever meets a parser."""

import base64
from collections.abc import Iterator
from functools import cache
from importlib import resources

from .step import Step

_SCRIPTS = resources.files("kubehatch.scripts") / "windows"


@cache
def command() -> list[str]:
    encoded = base64.b64encode(script("unpack.ps1").encode("utf-16-le")).decode()
    return ["powershell.exe", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-EncodedCommand", encoded]


def script(path: str) -> str:
    return _SCRIPTS.joinpath(path).read_text("ascii")


def pack(node: str, step: Step) -> str:
    """ASCII lines, which no code page can alter. `run.ps1` reads them."""
    entries = (f"{kind}:{_encode(name)}:{_encode(content)}" for kind, name, content in _entries(node, step))
    return "".join(f"{line}\r\n" for line in (_encode(script("run.ps1")), *entries, "end"))


def for_disc(node: str, step: Step, launcher: str) -> dict[str, str]:
    """A disc's files, by path, for a host that has no WinRM yet. Running the file `launcher` runs the step."""
    return {launcher: script("from-disc.ps1"), "kubehatch/step": pack(node, step)}


def _entries(node: str, step: Step) -> Iterator[tuple[str, str, str | bytes]]:
    for path in _paths(step.name):
        yield "script", path, script(path)
    for name, value in {**step.values, "NODE": node, "STEP": step.name, "DEADLINE": str(step.deadline)}.items():
        if isinstance(value, str):
            yield "value", name, value
        else:
            yield "list", name, ""
            yield from (("item", name, item) for item in value)
    for path, content in step.files.items():
        yield "file", path, content


def _paths(name: str) -> Iterator[str]:
    """The step's script, the library, and the folder of the step's name if there is one."""
    yield f"{name}.ps1"
    for folder in ("lib", name):
        if (_SCRIPTS / folder).is_dir():
            yield from sorted(f"{folder}/{entry.name}" for entry in (_SCRIPTS / folder).iterdir())


def _encode(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()

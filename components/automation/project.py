"""A Pulumi project's folder, and the settings in its stack files."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ..render.documents import merge, to_yaml
from ..spec import ClusterSpec
from ..spec.keys import flatten, split_key, unflatten
from ..spec.stackfile import NAMESPACE, decode, read_document, setting_name
from .engine import Engine
from .errors import AutomationError

_making = threading.Lock()


def find_project(start: Path) -> Path:
    """As Pulumi does: the nearest folder, here or above, that has a project file."""
    for folder in (start := start.resolve(), *start.parents):
        if _project_file(folder):
            return folder
    raise AutomationError(f"there is no Pulumi.yaml in {start} or above it; run this in a kubehatch project")


def project_name(folder: Path) -> str:
    return str(yaml.safe_load((_project_file(folder) or folder / "Pulumi.yaml").read_bytes())["name"])


def _project_file(folder: Path) -> Path | None:
    return next((file for name in ("Pulumi.yaml", "Pulumi.yml") if (file := folder / name).is_file()), None)


def make_project(folder: Path, backend: str | None) -> None:
    """A project that is there already is used as it is."""
    with _making:
        if _project_file(folder):
            return
        if (main := folder / "__main__.py").exists():
            raise AutomationError(f"{main} is not a Pulumi program; give the project a folder of its own")
        folder.mkdir(parents=True, exist_ok=True)
        main.write_text("from kubehatch.automation.program import main\n\nmain()\n")
        project = {"name": "kubehatch", "runtime": "python"} | ({"backend": {"url": backend}} if backend else {})
        (folder / "Pulumi.yaml").write_text(to_yaml(project))


def read_settings(engine: Engine) -> dict[str, Any]:
    """As the program will get them: decrypted, and with the project's own config and any environments."""
    # Our reader names the key of a mistake, where Pulumi names none or reads something else.
    _document(engine)
    config = json.loads(engine.ask("config", "--json", "--show-secrets"))
    return {
        key.removeprefix(NAMESPACE): decode(entry["value"]) if entry.get("value") else None
        for key, entry in config.items()
        if key.startswith(NAMESPACE)
    }


def write_settings(engine: Engine, spec: ClusterSpec) -> None:
    """Only what was set is written, so that a default stays a default. Passwords are encrypted."""
    settings = spec.model_dump(by_alias=True, exclude_unset=True, exclude_none=True, mode="json")
    hidden = {key: leaf.value for key, leaf in flatten(spec).items() if leaf.secret}
    secret = {
        name: merge(settings.pop(name), unflatten(hidden)[name]) for name in {split_key(key)[0] for key in hidden}
    }
    document = _document(engine)
    others = {key: value for key, value in document["config"].items() if not setting_name(key)}
    _write(engine.stack_file, document | {"config": others | {f"{NAMESPACE}{k}": v for k, v in settings.items()}})
    for name, section in secret.items():
        engine.ask("config", "set", "--secret", f"{NAMESPACE}{name}", stdin=json.dumps(section))


@contextmanager
def overlaid(engine: Engine, changes: Mapping[str, Any]) -> Iterator[str | None]:
    """A copy of the stack file with some settings changed. The user's own is not edited, so a kill cannot spoil it."""
    if not changes:
        yield None
        return
    document = _document(engine)
    config = {
        f"{NAMESPACE}{name}" if (name := setting_name(key)) else key: decode(value) if isinstance(value, str) else value
        for key, value in document["config"].items()
    }
    config = merge(config, {f"{NAMESPACE}{name}": value for name, value in changes.items()})
    _write(copy := engine.own_file(".overlay.yaml"), document | {"config": config})
    try:
        yield str(copy)
    finally:
        copy.unlink(missing_ok=True)


def _document(engine: Engine) -> dict[str, Any]:
    return read_document(engine.stack_file.read_bytes() if engine.stack_file.exists() else b"")


def _write(file: Path, document: Mapping[str, Any]) -> None:
    file.write_text(to_yaml(document), encoding="utf-8")

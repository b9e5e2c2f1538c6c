"""A Pulumi project's folder, and the settings in its stack files."""

import copy
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ..render.documents import merge, to_yaml
from ..spec import ClusterSpec, Host, Node, Plan, parse, read_stack_file, resolve
from ..spec.encrypted import secure_paths, value_at
from ..spec.keys import flatten, join_key, split_key, unflatten
from ..spec.stackfile import NAMESPACE, decode, read_document, setting_name
from ..spec.stackfile import Path as KeyPath
from .engine import Engine, project_file
from .errors import AutomationError
lazy from ..operations import logins

_making = threading.Lock()


def find_project(start: Path) -> Path:
    """As Pulumi does: the nearest folder, here or above, that has a project file."""
    for folder in (start := start.resolve(), *start.parents):
        if project_file(folder):
            return folder
    raise AutomationError(f"there is no Pulumi.yaml in {start} or above it; run this in a kubehatch project")


def make_project(folder: Path, backend: str | None) -> None:
    """A project that is there already is used as it is."""
    with _making:
        if project_file(folder):
            return
        if (main := folder / "__main__.py").exists():
            raise AutomationError(f"{main} is not a Pulumi program; give the project a folder of its own")
        folder.mkdir(parents=True, exist_ok=True)
        main.write_text("from kubehatch.automation.program import main\n\nmain()\n")
        project = {"name": "kubehatch", "runtime": "python"} | ({"backend": {"url": backend}} if backend else {})
        (folder / "Pulumi.yaml").write_text(to_yaml(project))


@dataclass(frozen=True)
class Settings:
    """A stack's settings, decrypted."""

    values: dict[str, Any] = field(repr=False)
    encrypted: tuple[KeyPath, ...]
    """Where the stack file has a `secure:` value."""

    @classmethod
    def of(cls, spec: ClusterSpec) -> Self:
        """Only what was set, so that a default stays a default. Passwords are to be encrypted."""
        values = spec.model_dump(by_alias=True, exclude_unset=True, exclude_none=True, mode="json")
        hidden = {key: leaf.value for key, leaf in flatten(spec).items() if leaf.secret}
        revealed = {name: merge(values[name], section) for name, section in unflatten(hidden).items() if section}
        return cls(values | revealed, tuple(tuple(split_key(key)) for key in hidden))

    @cached_property
    def plan(self) -> Plan:
        return resolve(parse(self.values))

    def secrets(self, *plans: Plan | None) -> set[str]:
        """Every password, and every value that is encrypted, as these plans have them."""
        prefixes = [[str(step) for step in path if isinstance(step, str)] for path in self.encrypted]
        found = {value for path in self.encrypted if isinstance(value := value_at(self.values, path), str)}
        for leaf in (leaf for plan in plans if plan for leaf in flatten(plan.spec).values()):
            path = split_key(leaf.key)
            if leaf.secret or (leaf.explicit and any(path[: len(prefix)] == prefix for prefix in prefixes)):
                found.update([leaf.value] if isinstance(leaf.value, str) else leaf.value)
        return found


def read_settings(engine: Engine) -> Settings:
    """As the program will get them: with the project's own config, and any environments."""
    # Our reader names the key of a mistake, where Pulumi names none or reads something else.
    encrypted = set(secure_paths(read_stack_file(stack_file_content(engine))))
    values = {}
    for key, entry in json.loads(engine.ask("config", "--json", "--show-secrets")).items():
        if (name := key.removeprefix(NAMESPACE)) != key:
            values[name] = decode(entry["value"]) if entry.get("value") else None
            if entry["secret"] and not any(path[0] == name for path in encrypted):
                encrypted.add((name,))
    return Settings(values, tuple(sorted(encrypted, key=str)))


def has_settings(engine: Engine) -> bool:
    return bool(read_stack_file(stack_file_content(engine)))


def write_settings(engine: Engine, settings: Settings) -> None:
    """Replaces kubehatch's keys in the stack file, and keeps all others."""
    plain, secret = copy.deepcopy(settings.values), {}
    for path in settings.encrypted:
        parent = value_at(plain, path[:-1])
        secret[join_key(path)], parent[path[-1]] = parent[path[-1]], ""
    document = _document(engine)
    others = {key: value for key, value in document["config"].items() if not setting_name(key)}
    _write(engine.stack_file, document | {"config": others | {f"{NAMESPACE}{k}": v for k, v in plain.items()}})
    for key, value in secret.items():
        # Pulumi takes one line end off what it reads.
        text = f"{value if isinstance(value, str) else json.dumps(value)}\n"
        engine.ask("config", "set", "--secret", "--path", f"{NAMESPACE}{key}", stdin=text)


def anchored(plan: Plan, folder: Path) -> Plan:
    """The program runs in the project's folder, and this process may not. A key's path must mean the same in both."""

    def anchor(node: Node) -> Node:
        node = replace(node, via=logins.anchored(node.via, folder))
        if vm := node.vm:
            station = vm.station._replace(way=logins.anchored(vm.station.way, folder))
            return replace(node, machine=replace(vm, station=station))
        if not (isinstance(host := node.machine, Host) and host.ssh.key):
            return node
        ssh = host.ssh.model_copy(update={"key": str(folder / Path(host.ssh.key).expanduser())})
        return replace(node, machine=host.model_copy(update={"ssh": ssh}))

    return replace(plan, nodes=tuple(map(anchor, plan.nodes)))


@contextmanager
def overlaid(engine: Engine, sections: Mapping[str, Any]) -> Iterator[str | None]:
    """A copy of the stack file with some top-level settings replaced. A kill then cannot spoil the user's own."""
    if not sections:
        yield None
        return
    document = _document(engine)
    kept = {key: value for key, value in document["config"].items() if setting_name(key) not in sections}
    _write(file := engine.own_file(".overlay.yaml"), document | {"config": kept})
    try:
        secret = {path[0] for path in read_settings(engine).encrypted}
        for name, value in sections.items():
            kind = "--secret" if name in secret else "--plaintext"
            engine.ask("config", "set", kind, "--config-file", str(file), NAMESPACE + name, stdin=json.dumps(value))
        yield str(file)
    finally:
        file.unlink(missing_ok=True)


def stack_file_content(engine: Engine) -> bytes:
    return engine.stack_file.read_bytes() if engine.stack_file.exists() else b""


def _document(engine: Engine) -> dict[str, Any]:
    return read_document(stack_file_content(engine))


def _write(file: Path, document: Mapping[str, Any]) -> None:
    file.write_text(to_yaml(document), encoding="utf-8")

"""A backup is a gzipped tar file inside an age file with a passphrase, so `age -d FILE | tar -xz` opens it too."""

import json
import tarfile
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pyrage  # type: ignore[import-untyped]

from ..spec import Problem, SettingsError
from . import archive
from .errors import AutomationError
from .project import Settings
from .state import State

FORMAT = 1


@dataclass(frozen=True)
class Backup:
    project: str
    stack: str
    taken: str
    """When, in ISO 8601."""
    snapshot: bytes = field(repr=False)
    state: State = field(repr=False)
    settings: Settings = field(repr=False)
    stack_file: bytes = field(repr=False)

    def encrypted(self, passphrase: str) -> bytes:
        about = {"format": FORMAT, "project": self.project, "stack": self.stack, "taken": self.taken}
        settings = {"values": self.settings.values, "encrypted": self.settings.encrypted}
        documents = {"backup.json": about, "state.json": self.state.export, "settings.json": settings}
        files = {name: json.dumps(document, indent=2).encode() for name, document in documents.items()}
        packed = archive.pack(files | {"stack.yaml": self.stack_file, "etcd.db": self.snapshot})
        return bytes(pyrage.passphrase.encrypt(packed, passphrase))

    @classmethod
    def read(cls, file: str | PathLike[str], passphrase: str) -> Self:
        try:
            content = Path(file).read_bytes()
        except OSError as error:
            raise SettingsError([Problem(str(file), str(error.strerror))]) from None
        try:
            files = archive.unpack(pyrage.passphrase.decrypt(content, passphrase))
            about: dict[str, Any] = json.loads(files["backup.json"])
        except (pyrage.DecryptError, OSError) as error:
            cause = f"the passphrase is wrong, or the file is damaged or is no backup ({error})"
            raise AutomationError(f"cannot open {file}: {cause}") from None
        except tarfile.TarError, KeyError:
            raise AutomationError(f"{file} is not a backup that kubehatch wrote") from None
        if about["format"] != FORMAT:
            raise AutomationError(f"{file} is from a later kubehatch (format {about['format']}); upgrade this one")
        settings = json.loads(files["settings.json"])
        return cls(
            about["project"],
            about["stack"],
            about["taken"],
            files["etcd.db"],
            State(json.loads(files["state.json"])),
            Settings(settings["values"], tuple(map(tuple, settings["encrypted"]))),
            files["stack.yaml"],
        )

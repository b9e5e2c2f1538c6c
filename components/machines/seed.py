"""A VM's first-boot data, as an ISO for the provider to upload like any other volume.

The provider's own CloudInitDisk downloads each ISO again to read it back, and that can deadlock its one connection.
"""

import io
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath

import pycdlib


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """A seed holds a private key, so it lies in a private folder that ends with the program."""
    return tempfile.TemporaryDirectory(prefix="kubehatch-")


def write_iso(name: str, label: str, files: Mapping[str, str | bytes]) -> str:
    """Returns the ISO's path. `files` are by their path inside it, such as `user-data`."""
    iso = pycdlib.PyCdlib()
    iso.new(interchange_level=4, vol_ident=label, joliet=3, rock_ridge="1.09")
    for folder in sorted({parent for path in files for parent in PurePosixPath("/", path).parents if parent.name}):
        iso.add_directory(str(folder), rr_name=folder.name, joliet_path=str(folder))
    for path, content in files.items():
        data, inside = content.encode() if isinstance(content, str) else content, PurePosixPath("/", path)
        iso.add_fp(io.BytesIO(data), len(data), str(inside), rr_name=inside.name, joliet_path=str(inside))
    iso.write(target := str(Path(_folder().name, f"{name}.iso")))
    iso.close()
    return target

"""The command that makes a Windows image."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..spec import SettingsError, parse
from ..spec.plan import EMULATION_SLOWDOWN
from ..spec.windows_checks import of_product_key
from .options import StackName
lazy from ..automation.engine import Engine
lazy from ..automation.project import find_project, read_settings
lazy from ..machines.windows_image import Recipe, build


def _file(description: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(exists=True, dir_okay=False, metavar="FILE", help=description)
    return option


def windows_image(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="The qcow2 file to make.")],
    iso: Annotated[Path, _file("Microsoft's English installation ISO.")],
    virtio: Annotated[Path, _file("The virtio-win ISO.")],
    cloudbase_init: Annotated[Path, _file("cloudbase-init's x64 MSI.")],
    release: Annotated[Literal["2022", "2025"], typer.Option(help="The ISO's Windows Server release.")] = "2022",
    index: Annotated[int, typer.Option(min=1, help="The edition on the ISO. 1 is Standard, without a desktop.")] = 1,
    minutes: Annotated[
        int, typer.Option(min=1, max=1440, help="The deadline; five times as long with emulation.")
    ] = 90,
    stack: StackName = None,
) -> None:
    """Install Windows Server unattended, as an image for Windows pools. It accepts Microsoft's licence for you."""
    spec = parse(read_settings(Engine(find_project(Path()), stack, {})).values)
    if problems := list(of_product_key(spec.windows)):
        raise SettingsError(problems)
    key = spec.windows.product_key.get_secret_value() if spec.windows.product_key else None
    deadline = minutes * 60 * (EMULATION_SLOWDOWN if spec.emulation else 1)
    print(f"Installing Windows Server {release}, {'with' if key else 'without'} a product key.", flush=True)
    build(Recipe(iso, virtio, cloudbase_init, release, index, key, spec.emulation, deadline), output)
    print(f"Made {output}. Name it as the `image` of a pool with `os: windows`.")

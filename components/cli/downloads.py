"""The commands that fetch ahead of time: `downloads list`, `downloads pack` and `image build`."""

import json
import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..spec import Plan, Problem, SettingsError
from ..transport import StepFailed
from .options import AsJson, StackName
lazy from ..automation.engine import Engine
lazy from ..automation.packing import write_pack
lazy from ..automation.project import find_project, read_settings
lazy from ..machines import node_image
lazy from ..operations import needs
lazy from ..operations.supply import Supply
lazy from ..transport.web import DownloadFailed

downloads = typer.Typer(name="downloads", help="List or pack all that a stack downloads.", no_args_is_help=True)
image = typer.Typer(name="image", help="Bake a prepared node image.", no_args_is_help=True)
_say = partial(print, flush=True)


@downloads.command("list")
def list_downloads(stack: StackName = None, as_json: AsJson = False) -> None:
    """List every file, container image and package that the stack needs, by its publisher's name."""
    with _plan_of(stack, "list") as planned:
        plan = needs.without_pack(planned)
        wanted = needs.of(plan, Supply(plan))
    mirrors = plan.spec.mirrors

    def published(address: str | None) -> str | None:
        return f"https://{mirrors.place(address)}" if address and mirrors.files and "://" in address else address

    files = [*wanted.files.items(), *(guest.locate() for guest in wanted.guest_images)]
    found: dict[str, list[dict[str, str | None]]] = {
        "files": [{"url": published(url), "checksum": published(checksum)} for url, checksum in files],
        "images": [{"name": name, "platform": platform} for name, platform in wanted.images],
        "packages": [{"name": entry.partition(":")[2]} for entry in wanted.commands],
    }
    lines = [" ".join([kind[:-1], *filter(None, row.values())]) for kind, rows in found.items() for row in rows]
    print(json.dumps(found, indent=2) if as_json else "\n".join(lines))


@downloads.command("pack")
def pack_downloads(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="The file to make.")],
    packages_from: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[USER@]HOST",
            help="A fresh host like your nodes, to take the distribution's packages from over ssh. Once for each "
            "distribution. Without it, each guest image is booted in QEMU.",
        ),
    ] = None,
    no_packages: Annotated[
        bool, typer.Option("--no-packages", help="Leave them out: the site has a package mirror.")
    ] = False,
    stack: StackName = None,
) -> None:
    """Put all that the stack needs into one file, for a site with no Internet."""
    if no_packages and packages_from:
        raise SettingsError([Problem("--no-packages", "cannot go with --packages-from")])
    target = _writable(output)
    with _plan_of(stack, "pack") as plan:
        items = write_pack(plan, target, [] if no_packages else packages_from or None, _say)
    print(f"Made {output}: {len(items)} items, {target.stat().st_size / 2**20:.0f} MiB. Name it as `downloads.pack`.")


@image.command("build")
def build_image(
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help="The qcow2 file to make.")],
    stack: StackName = None,
) -> None:
    """Bake the stack's programs, packages and container images into a copy of its `image`."""
    if (target := _writable(output)).exists():
        raise SettingsError([Problem("OUTPUT", f"{output} exists, and nodes may be made from it; choose another name")])
    with _plan_of(stack, "build") as plan:
        node_image.build(plan, plan.spec.image, target, _say)
    print(f"Made {output}. Name it as the `image` of a new stack or pool.")


@contextmanager
def _plan_of(stack: str | None, step: str) -> Iterator[Plan]:
    """Paths in the settings start at the project's folder."""
    with chdir(project := find_project(Path())):
        try:
            yield read_settings(Engine(project, stack, {})).plan
        except DownloadFailed as failure:
            raise StepFailed("downloads", step, str(failure)) from None


def _writable(output: Path) -> Path:
    if output.is_dir():
        raise SettingsError([Problem("OUTPUT", f"{output} is a folder; name a file")])
    if not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise SettingsError([Problem("OUTPUT", f"cannot write in {output.parent}")])
    return output.resolve()

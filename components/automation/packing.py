"""Everything that a stack downloads, in one file for a site with no Internet."""

import base64
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..machines import scratch_vm
from ..machines.image_file import fetch
from ..operations import needs
from ..operations.supply import Supply, packages_name
from ..render.downloads import proxy_variables
from ..spec import Plan, Problem, SettingsError
from ..transport import Step, bundle, pack
from ..transport.cache import Stored
from ..transport.step import failure
from ..transport.web import digest_of


def write_pack(
    plan: Plan, output: Path, donors: Sequence[str] | None, report: Callable[[str], None] = print
) -> dict[str, Stored]:
    """The distribution's packages come from `donors`, each a destination for `ssh`; with None, from scratch VMs."""
    plan = needs.without_pack(plan)
    if donors is None:
        _require_images_for_every_node(plan)
        scratch_vm.require_qemu(plan)
    supply = Supply(plan)
    wanted = needs.of(plan, supply)
    report(f"Fetching {len(wanted.files) + len(wanted.guest_images)} files and {len(wanted.images)} images.")
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(supply.file, *file) for file in wanted.files.items()]
        jobs += [pool.submit(supply.image, *image) for image in wanted.images]
        for image in wanted.guest_images:
            supply.guest_image(image)
        for job in jobs:
            job.result()
    values = {"COMMANDS": wanted.commands, "PROXY": proxy_variables(plan)}
    step = Step("collect-packages", values, deadline=plan.deadline("prepare"))
    answers = _ask_guests(plan, step, output.parent, report) if donors is None else _ask_hosts(donors, step, report)
    items = dict(supply.served)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as scratch:
        for number, answer in enumerate(answers):
            distribution, _, archive = answer.partition("\n")
            (file := Path(scratch, str(number))).write_bytes(base64.b64decode(archive))
            items[packages_name(distribution)] = Stored(file, digest_of(file))
        pack.write(output, items)
    return items


def _require_images_for_every_node(plan: Plan) -> None:
    if hosts := [node.name for node in plan.nodes if node.os == "linux" and not node.vm]:
        cause = f"is needed, since {hosts[0]} is an existing host: name a fresh host like it, or pass --no-packages"
        raise SettingsError([Problem("--packages-from", cause)])


def _ask_guests(plan: Plan, step: Step, beside: Path, report: Callable[[str], None]) -> Iterator[str]:
    images = {node.vm.image.as_text(): node.vm.image for node in plan.nodes if node.vm and node.os == "linux"}
    for image in images.values():
        report(f"Booting {image.source} for its packages.")
        with (
            tempfile.TemporaryDirectory(prefix=".packages.", dir=beside) as scratch,
            scratch_vm.booted(plan, "packages", fetch(plan, image), Path(scratch)) as vm,
        ):
            yield vm.connection.run(step)


def _ask_hosts(destinations: Sequence[str], step: Step, report: Callable[[str], None]) -> Iterator[str]:
    """They are not nodes, so the user's own `ssh` and its settings reach them."""
    for destination in destinations:
        report(f"Asking {destination} for its packages.")
        command = ["ssh", "-T", "--", destination, bundle.command()]
        done = subprocess.run(command, input=bundle.pack(destination, step), capture_output=True, text=True)
        if done.returncode:
            raise failure(destination, step.name, done.returncode, done.stderr)
        yield done.stdout

"""A guest image that is prepared already, by the script that prepares a node."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..operations import linux
from ..render import site_servers
from ..spec import Plan
from ..spec.images import Image
from ..spec.mirrors import Mirrors
from ..transport import Step
from . import scratch_vm
from .image_file import fetch


def build(plan: Plan, base: Image, output: Path, report: Callable[[str], None]) -> None:
    """`output` appears only once the guest is sealed and off."""
    scratch_vm.require_qemu(plan)
    source = fetch(plan, base)
    report(f"image: booting {base.source}")
    with (
        tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as scratch,
        scratch_vm.booted(plan, "image", source, Path(scratch)) as vm,
    ):
        step = linux.preparation(plan, vm.node, vm.keys)
        # The site's name and time servers may be out of this machine's reach, and each node is given them anyway.
        step = step.with_values(**dict.fromkeys(site_servers.values(plan), ()))
        # Values stay in the guest's memory, but files reach its disk, so they are those of a site with no secret.
        public = plan.spec.model_copy(update={"proxy": None, "containerd": {}, "mirrors": _public(plan.spec.mirrors)})
        step = replace(step, files=linux.preparation(replace(plan, spec=public), vm.node, vm.keys).files)
        linux.deliver_over(vm.connection, plan, vm.node, step, report)
        report("image: preparing")
        vm.connection.run(step)
        report("image: sealing")
        user = vm.connection.target.user
        vm.connection.run(Step("seal-image", {"ADDRESS": str(vm.node.address), "LOGIN": user}, deadline=step.deadline))
        vm.save_as(output, plan.deadline("connect"))


def _public(mirrors: Mirrors) -> Mirrors:
    no_login = {"username": None, "password": None}
    servers = {host: server.model_copy(update=no_login) for host, server in mirrors.servers.items()}
    return mirrors.model_copy(update={"servers": servers})

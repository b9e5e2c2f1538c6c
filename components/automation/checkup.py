"""`doctor`: the workstation and the hypervisors, and with them the existing hosts."""

import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from ..machines import preflight
from ..operations.doctor import NEEDED_DISK, Check, check_hosts, judge_download, registries
from ..operations.hypervisors import virsh_on
from ..operations.live import LiveCluster
from ..operations.pki import Keys
from ..render import downloads
from ..spec import Node, Plan, libvirt_names
from ..spec.values import format_size
from ..transport import StepFailed
from ..transport.programs import Programs
from .engine import Engine
from .project import anchored
from .state import State
lazy from ..operations.supply import Supply, file_name
lazy from ..transport.pack import Pack
lazy from ..transport.web import DownloadFailed

OLDEST_PULUMI = (3, 125, 0)
_NO_WAY_IN = (".uri", ".address", "bastion")
_HANDY = frozendict(kubectl="use the cluster", ssh="use `kubehatch ssh`")


def check_up(engine: Engine, plan: Plan, state: State, judged: Collection[str]) -> list[Check]:
    """`judged` names the nodes whose hosts are checked."""
    # Before the first `up` any keys do: a host that is in use is then another cluster's.
    keys = state.keys or Keys.generate("ECDSA-P256")
    checks, plan = list(_of_workstation(engine)), anchored(plan, engine.folder)
    vms = [node for node in plan.vms if node.name in judged]
    for name in sorted({node.vm.hypervisor for node in vms if node.vm}):
        own = [node for node in vms if node.vm and node.vm.hypervisor == name]
        checks += _of_hypervisor(plan, name, own, keys.cluster_id)
    if vms:
        checks += _of_images(engine.folder, vms, state)
    if judged and (pack := plan.spec.downloads.pack):
        checks += _of_pack(engine.folder, plan, pack)
    elif vms:
        checks += _of_mirrors(plan, vms)
    with LiveCluster(plan, keys) as cluster:
        return checks + check_hosts(cluster, judged)


def _of_workstation(engine: Engine) -> Iterator[Check]:
    version = engine.stack.workspace.pulumi_version
    too_old = tuple(int(part) for part in version.partition("-")[0].split(".")[:3]) < OLDEST_PULUMI
    needed = ".".join(map(str, OLDEST_PULUMI))
    yield from Check.of(
        "workstation",
        "tools",
        [f"Pulumi is {version}; install {needed} or later"] * too_old,
        [f"{tool} is not on PATH; install it to {use}" for tool, use in _HANDY.items() if not shutil.which(tool)],
    )


def _of_hypervisor(plan: Plan, name: str, nodes: list[Node], cluster_id: str) -> Iterator[Check]:
    subject, settings = f"hypervisor {name}", plan.spec.hypervisors[name]
    missing = [problem.cause for problem in preflight.missing_tools()]
    yield from Check.of(subject, "tools", missing)
    if missing:
        return
    problems = list(preflight.problems_of(plan, name, libvirt_names.site(cluster_id)))
    refused = [str(p) if p.key == "bastion" else p.cause for p in problems if p.key.endswith(_NO_WAY_IN)]
    yield from Check.of(subject, "permissions", refused)
    if refused:
        return
    of_network = [p for p in problems if p.key.startswith("network.") or p.key.endswith(".vxlanAddress")]
    yield from Check.of(subject, "virtualisation", (p.cause for p in problems if p not in of_network))
    yield from Check.of(subject, "network", (p.cause for p in of_network), [] if problems else _fragments(plan, name))
    virsh = virsh_on(plan.stations[name])
    running = virsh("list", "--name").split()
    new = [node for node in nodes if libvirt_names.domain(cluster_id, node.name) not in running]
    if plan.spec.network.bridge:
        yield from Check.of(subject, "addresses", map(str, preflight.taken_addresses(plan, name, new)))
    shapes = [node.vm for node in new if node.vm]
    rows = (line.split() for line in virsh("nodememstats").splitlines())
    free = sum(int(row[-2]) * 1024 for row in rows if row and row[0].rstrip(":") in ("free", "buffers", "cached"))
    wanted = sum(shape.memory for shape in shapes)
    short = f"the new VMs need {format_size(wanted)} of memory, and {format_size(free)} is free"
    yield from Check.of(subject, "memory", [f"{short}; lower `memory` or `count`, or stop other VMs"] * (wanted > free))
    room = _free_space(virsh.host, folder := PurePosixPath(settings.directory))
    least, most = NEEDED_DISK * len(shapes), sum(size for shape in shapes for size in shape.disks.values())
    has, fix = f"{folder} has {format_size(room)} free", f"free some, or set hypervisors.{name}.directory"
    yield from Check.of(
        subject,
        "disk",
        [f"{has}, and the new VMs need {format_size(least)} to start with; {fix}"] * (least > room),
        [f"{has}, and the new disks may grow to {format_size(most)}; a VM pauses when it is full"] * (most > room),
    )


def _fragments(plan: Plan, name: str) -> Iterator[str]:
    if preflight.needs(plan, name).vxlan_address and (room := preflight.vxlan_room(plan, name) or 0) < (plan.mtu or 0):
        yield f"its VXLAN has room for an MTU of {room}, so larger packets are split; give its link jumbo frames"


def _free_space(host: Programs, folder: PurePosixPath) -> int:
    """The folder may not exist yet."""
    for place in (folder, *folder.parents):
        with suppress(StepFailed):
            return int(host("df", "--output=avail", "-B1", str(place)).split()[-1])
    return 0


def _of_images(project: Path, vms: list[Node], state: State) -> Iterator[Check]:
    uploaded = {node.vm.image for node in state.plan.vms if node.vm} if state.plan else set()
    places = sorted({node.vm.image.locate()[0] for node in vms if node.vm and node.vm.image not in uploaded})
    files = [project / Path(place).expanduser() for place in places if "://" not in place]
    yield from Check.of(
        "workstation", "images", [f"there is no file {file}; correct `image`" for file in files if not file.is_file()]
    )


def _of_mirrors(plan: Plan, vms: list[Node]) -> Iterator[Check]:
    """No answer is only a warning: a mirror may be on the network to be made, or in reach of the VMs alone."""
    files = {download.url for node in vms if node.os == "linux" for download in downloads.for_linux(plan, node)}
    urls = sorted(files) + registries(plan)
    with ThreadPoolExecutor(len(urls) or 1) as pool:
        statuses = dict(zip(urls, pool.map(partial(_status_of, plan), urls), strict=True))
    yield from Check.of(
        "workstation",
        "mirrors",
        [judge_download(status, url) for url, status in statuses.items() if status and url in files],
        [judge_download(status, url) for url, status in statuses.items() if not status][:1],
    )


def _of_pack(project: Path, plan: Plan, path: str) -> Iterator[Check]:
    try:
        pack = Pack(project / Path(path).expanduser())
        for node in plan.nodes:
            for file in downloads.for_linux(plan, node) if node.os == "linux" else ():
                pack.digest(file_name(plan.spec.mirrors.place(file.url)))
    except DownloadFailed as failure:
        yield from Check.of("workstation", "pack", [str(failure)])
    else:
        yield from Check.of("workstation", "pack", ())


def _status_of(plan: Plan, url: str) -> int:
    try:
        with Supply(plan).web.get(url) as answer:
            return answer.status_code
    except DownloadFailed:
        return 0

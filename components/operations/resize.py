"""A VM's size and run state. The libvirt provider would replace the VM for a new size, so virsh does it."""

from string import ascii_lowercase
from xml.etree.ElementTree import Element, SubElement, tostring

from ..spec import Node, VmShape, libvirt_names
from ..transport import NotYet, StepFailed, Unreachable
from .hypervisors import virsh_on
from .live import LiveCluster


class _Vm:
    def __init__(self, cluster: LiveCluster, node: Node, shape: VmShape) -> None:
        self.node, self.shape = node, shape
        self.virsh = virsh_on(shape.station, node.name)
        self.domain = libvirt_names.domain(cluster.keys.cluster_id, node.name)
        self.pool = libvirt_names.site(cluster.keys.cluster_id)

    def state(self) -> str:
        """Such as `running (booted)`, `shut off (destroyed)` or `paused (I/O error)`."""
        exists = self.domain in self.virsh("list", "--all", "--name").split()
        return self.virsh("domstate", "--reason", self.domain) if exists else "deleted"

    def volumes(self) -> dict[str, int]:
        return {libvirt_names.volume(self.node.name, disk): size for disk, size in self.shape.disks.items()}

    def too_small(self) -> dict[str, int]:
        def capacity(volume: str) -> int:
            return int(self.virsh.xml("vol-dumpxml", "--pool", self.pool, volume).findtext("capacity", ""))

        return {volume: size for volume, size in self.volumes().items() if capacity(volume) < size}

    def missing_disks(self, definition: Element) -> list[str]:
        return sorted(self.shape.extra_disks.keys() - {serial.text for serial in definition.iterfind(".//disk/serial")})


def _vm(cluster: LiveCluster, node: Node) -> _Vm | None:
    return _Vm(cluster, node, node.vm) if node.vm else None


def why_down(cluster: LiveCluster, node: Node) -> str | None:
    try:
        if not (vm := _vm(cluster, node)) or (state := vm.state()).startswith("running"):
            return None
    except Unreachable as failure:
        return f"its hypervisor does not answer: {failure.cause}"
    if state.startswith("paused (I/O"):
        return f"its VM is paused by a full or failing pool; free space, then run `virsh resume {vm.domain}`"
    return f"its VM is {state}"


def refuse_if_paused(cluster: LiveCluster, node: Node) -> None:
    if (reason := why_down(cluster, node)) and reason.startswith("its VM is paused"):
        raise StepFailed(node.name, "inspect", reason)


def require_running(cluster: LiveCluster, node: Node) -> None:
    """A run that was killed in the middle of a resize leaves the VM shut off."""
    refuse_if_paused(cluster, node)
    if (vm := _vm(cluster, node)) and vm.state().startswith("shut off"):
        vm.virsh("start", vm.domain)


def is_needed(cluster: LiveCluster, node: Node) -> bool:
    if not (vm := _vm(cluster, node)):
        return False
    running = vm.virsh.xml("dumpxml", vm.domain)
    size = int(running.findtext("vcpu", "")), int(running.findtext("memory", "")) * 1024
    return size != (vm.shape.cpus, vm.shape.memory) or bool(vm.missing_disks(running) or vm.too_small())


def resize(cluster: LiveCluster, node: Node) -> None:
    """Shut the VM down, change it, and start it. cloud-init grows the root file system at each boot."""
    vm = _vm(cluster, node)
    assert vm, "only a VM needs it"
    cluster.report(f"{node.name}: restarting its VM with a new size")

    def is_off() -> None:
        if not (state := vm.state()).startswith("shut off"):
            raise NotYet(f"its VM is still {state}")

    vm.virsh("shutdown", vm.domain)
    cluster.until(node.name, "shut down", is_off)
    cluster.connection(node).close()
    for volume, size in vm.too_small().items():
        vm.virsh("vol-resize", "--pool", vm.pool, volume, f"{size}B")
    definition = vm.virsh.xml("dumpxml", "--inactive", "--security-info", vm.domain)
    for tag, value in {
        "vcpu": vm.shape.cpus,
        "memory": vm.shape.memory // 1024,
        "currentMemory": vm.shape.memory // 1024,
    }.items():
        for element in definition.iterfind(tag):
            element.text = str(value)
    for disk in vm.missing_disks(definition):
        _attach(definition, disk, vm.virsh("vol-path", "--pool", vm.pool, libvirt_names.volume(node.name, disk)))
    vm.virsh("define", "/dev/stdin", stdin=tostring(definition, encoding="unicode"))
    vm.virsh("start", vm.domain)


def _attach(definition: Element, name: str, path: str) -> None:
    used = {target.get("dev") for target in definition.iterfind(".//disk/target")}
    device = next(f"vd{letter}" for letter in ascii_lowercase if f"vd{letter}" not in used)
    disk = SubElement(next(definition.iterfind("devices")), "disk", type="file", device="disk")
    SubElement(disk, "driver", name="qemu", type="qcow2", discard="unmap")
    SubElement(disk, "source", file=path)
    SubElement(disk, "target", dev=device, bus="virtio")
    SubElement(disk, "serial").text = name

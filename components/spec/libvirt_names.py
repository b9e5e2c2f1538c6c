"""Names on the hypervisor. The cluster's id is in them, so no stack can take another's object for its own."""

_OURS = "kubehatch."


def site(cluster_id: str) -> str:
    """The cluster's network and its storage pool."""
    return f"kubehatch-{cluster_id}"


def domain(cluster_id: str, node: str) -> str:
    return f"{site(cluster_id)}-{node}"


def console_log(cluster_id: str, node: str) -> str:
    """Beside libvirt's own log of the VM: SELinux and AppArmor let virtlogd write nowhere else."""
    return f"/var/log/libvirt/qemu/{domain(cluster_id, node)}-console.log"


def volume(node: str, disk: str) -> str:
    """A node's system disk, or one of its extra disks, in the cluster's pool."""
    return f"{_OURS}{node}+{disk}.qcow2" if disk else f"{_OURS}{node}.qcow2"


def base_volume(image_id: str) -> str:
    return f"{_OURS}image.{image_id}.qcow2"


def seed_volume(node: str) -> str:
    return f"{_OURS}{node}.seed.iso"


def is_own_volume(name: str) -> bool:
    return name.startswith(_OURS)

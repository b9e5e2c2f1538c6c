"""What differs from one Kubernetes minor to the next."""

from dataclasses import dataclass

from .values import Version


@dataclass(frozen=True)
class Minor:
    pause: str
    etcd: int
    """The minor of the etcd 3 that kubeadm bundles."""
    containerd: Version
    """The oldest containerd that this kubelet can drive."""
    dropped_kubelet_flags: tuple[str, ...] = ()
    """Flags that stop the kubelet from this minor on."""


_CADVISOR_FLAGS = (
    "application-metrics-count-limit",
    "boot-id-file",
    "container-hints",
    "containerd",
    "containerd-namespace",
    "enable-load-reader",
    "event-storage-age-limit",
    "event-storage-event-limit",
    "global-housekeeping-interval",
    "log-cadvisor-usage",
    "machine-id-file",
    *(f"storage-driver-{name}" for name in ("buffer-duration", "db", "host", "password", "secure", "table", "user")),
)

MINORS = frozendict(
    {
        32: Minor(pause="3.10", etcd=5, containerd=Version(1, 7, 24)),
        33: Minor(pause="3.10", etcd=5, containerd=Version(1, 7, 24)),
        34: Minor(pause="3.10.1", etcd=6, containerd=Version(1, 7, 24)),
        35: Minor(
            pause="3.10.1", etcd=6, containerd=Version(1, 7, 24), dropped_kubelet_flags=("pod-infra-container-image",)
        ),
        36: Minor(pause="3.10.2", etcd=6, containerd=Version(2, 2, 0)),
        37: Minor(pause="3.10.2", etcd=7, containerd=Version(2, 2, 0), dropped_kubelet_flags=_CADVISOR_FLAGS),
    }
)

"""containerd's configuration."""

import tomli_w

from ..spec import Plan
from ..spec.versions import MINORS
from .documents import Document, merge

REGISTRIES = "/etc/containerd/certs.d"
CNI_PLUGINS = "/opt/cni/bin"


def pause_image(plan: Plan) -> str:
    return f"registry.k8s.io/pause:{MINORS[plan.spec.kubernetes_version.minor].pause}"


def layout(plan: Plan, *, pause: str, registries: str, runtime: Document) -> Document:
    """The same settings sit in one table up to containerd 1.7, and in two from 2.0."""
    registry = {"registry": {"config_path": registries}}
    if plan.spec.versions.containerd.major < 2:
        return {"version": 2, "plugins": {"io.containerd.grpc.v1.cri": runtime | registry | {"sandbox_image": pause}}}
    images = registry | {"pinned_images": {"sandbox": pause}}
    return {"version": 3, "plugins": {"io.containerd.cri.v1.runtime": runtime, "io.containerd.cri.v1.images": images}}


def cni_plugins(plan: Plan, folder: str) -> Document:
    """A distribution's build may look for the plugins elsewhere. The key became a list in 2.1."""
    return {"bin_dirs": [folder]} if plan.spec.versions.containerd >= (2, 1) else {"bin_dir": folder}


def configuration(plan: Plan) -> str:
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
    runtime = {"containerd": {"runtimes": {"runc": runc}}, "cni": cni_plugins(plan, CNI_PLUGINS)}
    ours = layout(plan, pause=pause_image(plan), registries=REGISTRIES, runtime=runtime)
    return tomli_w.dumps(merge(ours, plan.spec.containerd))


def registry_hosts(plan: Plan) -> dict[str, str]:
    """The `hosts.toml` of each mirrored registry. The mirror is the only server: a miss never goes upstream."""
    return {
        registry: tomli_w.dumps({"server": url, "host": {url: {"capabilities": ["pull", "resolve"]}}})
        for registry, url in plan.spec.mirrors.registries.items()
    }

"""containerd's configuration."""

from urllib.parse import urlsplit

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
    registry = {"registry": {"config_path": registries, **_logins(plan)}}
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


def registry_files(plan: Plan) -> dict[tuple[str, str], str]:
    """By registry and file name. A mirror is its registry's only server: a miss never goes upstream."""
    files, mirrors = {}, plan.spec.mirrors
    for registry in (*mirrors.registries, *mirrors.servers):
        access: Document = {}
        if (server := mirrors.server(url := mirrors.registry(registry))) and server.ca_certificate:
            files[registry, "ca.crt"], access["ca"] = server.ca_certificate, "ca.crt"
        if server and server.authorization:
            access["header"] = {"Authorization": server.authorization}
        hosts = {"server": url, **access, "host": {url: {"capabilities": ["pull", "resolve"], **access}}}
        files[registry, "hosts.toml"] = tomli_w.dumps(hosts)
    return files


def _logins(plan: Plan) -> Document:
    """`hosts.toml` can only send a password as it is. To exchange one for a token, containerd wants it here."""
    mirrors, logins = plan.spec.mirrors, {}
    for url in sorted(map(mirrors.registry, (*mirrors.registries, *mirrors.servers))):
        if (server := mirrors.server(url)) and server.password:
            login = {"username": server.username, "password": server.password.get_secret_value()}
            logins[urlsplit(url).netloc] = {"auth": login}
    return {"configs": logins} if logins else {}

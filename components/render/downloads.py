"""What a node downloads, from where, and through which proxy."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from ..spec import Node, Plan, Role
from ..spec.image_reference import Reference
from . import addon_needs


class Download(NamedTuple):
    name: str
    version: str
    url: str
    checksum_url: str


def kubernetes_binary(plan: Plan, name: str, os: str) -> Download:
    version = plan.spec.kubernetes_version
    url = f"https://dl.k8s.io/release/v{version}/bin/{os}/amd64/{name}"
    return _download(plan, name, version, url, f"{url}.sha256")


def containerd(plan: Plan, os: str) -> Download:
    version = plan.spec.versions.containerd
    url = f"{_release('containerd/containerd', version)}/containerd-{version}-{os}-amd64.tar.gz"
    return _download(plan, "containerd", version, url, f"{url}.sha256sum")


def cni_plugins(plan: Plan, os: str) -> Download:
    version = plan.spec.versions.cni_plugins
    url = f"{_release('containernetworking/plugins', version)}/cni-plugins-{os}-amd64-v{version}.tgz"
    return _download(plan, "cni-plugins", version, url, f"{url}.sha256")


def runc(plan: Plan) -> Download:
    release = _release("opencontainers/runc", version := plan.spec.versions.runc)
    return _download(plan, "runc", version, f"{release}/runc.amd64", f"{release}/runc.sha256sum")


def for_linux(plan: Plan, node: Node) -> list[Download]:
    commands = ["kubeadm", "kubelet", *(["kubectl"] if node.role is Role.CONTROL_PLANE else [])]
    binaries = [kubernetes_binary(plan, name, "linux") for name in commands]
    return [containerd(plan, "linux"), runc(plan), cni_plugins(plan, "linux"), *binaries]


def extra_images(plan: Plan, node: Node) -> list[str]:
    """Those that a Linux node gets beside kubeadm's."""
    # With a pack, a kubelet can pull nothing.
    ours = addon_needs.images(plan) if plan.spec.downloads.pack else addon_needs.node_images(plan)
    wanted = [] if node.role is Role.ETCD else [*plan.spec.downloads.images, *ours]
    return sorted({str(Reference.parse(image)) for image in wanted})


def every_extra_image(plan: Plan) -> list[str]:
    return [*plan.spec.downloads.images, *addon_needs.images(plan)]


def node_values(plan: Plan) -> dict[str, str]:
    """What a node's script must know of the pack and of the mirror for files. Only what is set is given."""
    mirrors = plan.spec.mirrors
    server = mirrors.server(mirrors.files) if mirrors.files else None
    values = {
        "PACK": plan.spec.downloads.pack,
        "MIRROR_CA": server and server.ca_certificate,
        "MIRROR_LOGIN": server and server.authorization and f"Authorization: {server.authorization}",
    }
    return {name: value for name, value in values.items() if value}


def proxy_environment(plan: Plan) -> dict[str, str]:
    if not (proxy := plan.spec.proxy):
        return {}
    scheme, _, place = proxy.url.partition("://")
    if proxy.username:
        password = proxy.password.get_secret_value() if proxy.password else ""
        place = f"{quote(proxy.username, safe='')}:{quote(password, safe='')}@{place}"
    network = plan.spec.network
    direct = ["localhost", "127.0.0.1", network.cidr, network.pod_cidr, network.service_cidr, ".svc", ".cluster.local"]
    direct += [plan.endpoint.rpartition(":")[0], *(str(name).removeprefix("*") for name in proxy.no_proxy)]
    direct += _mirrors_within(plan, [entry for entry in (*direct, *proxy.no_proxy) if isinstance(entry, IPv4Network)])
    url = f"{scheme}://{place}"
    return {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(map(str, direct))}


def proxy_variables(plan: Plan) -> list[str]:
    """As NAME=VALUE, for a node's script."""
    return [f"{name}={value}" for name, value in proxy_environment(plan).items()]


def _mirrors_within(plan: Plan, ranges: list[IPv4Network]) -> list[str]:
    """apt reads no range in `no_proxy`, nor does curl before 7.86, so such a mirror is named as well."""
    found, mirrors = set(), plan.spec.mirrors
    for url in filter(None, (mirrors.files, *mirrors.registries.values())):
        with suppress(ValueError):
            address = IPv4Address(urlsplit(url).hostname)
            found |= {str(address) for entry in ranges if address in entry}
    return sorted(found)


def _release(repository: str, version: object) -> str:
    return f"https://github.com/{repository}/releases/download/v{version}"


def _download(plan: Plan, name: str, version: object, url: str, checksum_url: str) -> Download:
    mirrors = plan.spec.mirrors
    return Download(name, str(version), mirrors.locate(url), mirrors.locate(checksum_url))

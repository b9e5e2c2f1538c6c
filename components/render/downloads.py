"""What a node downloads, from where, and through which proxy."""

from typing import NamedTuple
from urllib.parse import quote

from ..spec import Node, Plan, Role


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
    url = f"{scheme}://{place}"
    return {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(map(str, direct))}


def _release(repository: str, version: object) -> str:
    return f"https://github.com/{repository}/releases/download/v{version}"


def _download(plan: Plan, name: str, version: object, url: str, checksum_url: str) -> Download:
    mirrors = plan.spec.mirrors
    return Download(name, str(version), mirrors.locate(url), mirrors.locate(checksum_url))

"""Rules for Windows nodes."""

import re
from collections.abc import Iterator
lazy import ssl

from .errors import Problem
from .images import NAMED_IMAGES
from .plan import Node, Plan, VmShape
from .pools import Host
from .stackfile import SECURE
from .values import GIB
from .windows import Windows, WinRm

MAX_NAME = 15
"""A NetBIOS name's length. Windows cuts a longer computer name short."""
CNIS = ("routed", "none")


def of_product_key(windows: Windows) -> Iterator[Problem]:
    key = windows.product_key
    if key and not re.fullmatch(rf"(\w{{5}}-){{4}}\w{{5}}|{re.escape(SECURE)}.*", key.get_secret_value(), re.ASCII):
        yield Problem("windows.productKey", "is not five groups of five letters and digits, joined by hyphens")


def of_plan(plan: Plan) -> Iterator[Problem]:
    yield from of_product_key(plan.spec.windows)
    for node in plan.nodes:
        if node.os == "windows":
            yield from _of_node(plan, node)
        elif isinstance(node.machine, Host) and node.machine.winrm != WinRm():
            yield Problem(f"{node.key}.winrm", "is for the hosts of a worker pool with `os: windows`")


def _of_node(plan: Plan, node: Node) -> Iterator[Problem]:
    spec = plan.spec
    if spec.network.cni not in CNIS:
        yield Problem(
            "network.cni", f"{spec.network.cni} cannot serve the Windows pool {node.pool}; use routed or none"
        )
    if len(node.name) > MAX_NAME:
        yield Problem(node.pool, f"{node.name} is longer than the {MAX_NAME} characters of a Windows computer name")
    for flag, value in spec.extra_args.kubelet.items():
        if variable := re.search(r"%[A-Za-z_]\w*%", value):
            yield Problem(f"extraArgs.kubelet.{flag}", f"Windows would replace {variable[0]} in a service's command")
    if isinstance(node.machine, Host):
        yield from _of_host(node, node.machine)
    else:
        yield from _of_vm(plan, node, node.machine)


def _of_vm(plan: Plan, node: Node, vm: VmShape) -> Iterator[Problem]:
    if vm.image.source in NAMED_IMAGES or vm.image == plan.spec.image:
        yield Problem(f"{node.pool}.image", "a Windows pool needs its own image; `kubehatch windows-image` makes one")
    if vm.memory < 2 * GIB:
        yield Problem(f"{node.pool}.memory", "a Windows node needs at least 2GiB")
    if vm.disk < 32 * GIB:
        yield Problem(f"{node.pool}.disk", "a Windows node needs at least 32GiB")
    # The cluster's CA signs the node's WinRM certificate, which must not pass for an API server's.
    if str(node.address) in (plan.endpoint.rpartition(":")[0], *plan.spec.certificates.extra_names):
        yield Problem(f"{node.key}.address", f"{node.address} is also an address of the API")


def _of_host(node: Node, host: Host) -> Iterator[Problem]:
    key, winrm = f"{node.key}.winrm", host.winrm
    if host.host_key:
        yield Problem(f"{node.key}.hostKey", "is for SSH; a Windows host is known by winrm.caCertificate")
    if not winrm.password or not winrm.password.get_secret_value():
        yield Problem(f"{key}.password", f"is needed: pulumi config set --secret --path {key}.password")
    if not winrm.ca_certificate:
        yield Problem(f"{key}.caCertificate", "is needed: the host's WinRM certificate is always verified")
    elif not winrm.ca_certificate.startswith(SECURE):
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=winrm.ca_certificate)
        except ssl.SSLError, TypeError:
            yield Problem(f"{key}.caCertificate", "is not PEM text, from -----BEGIN CERTIFICATE----- on")

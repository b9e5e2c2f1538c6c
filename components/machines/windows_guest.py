"""What a Windows VM has that a Linux one has not: its config drive, and its domain's clock and enlightenments."""

import base64
import json
from xml.etree import ElementTree

from ..operations import windows_logins
from ..operations.pki import Keys
from ..render.access import WINDOWS_USER
from ..spec import Node, Plan
from ..transport import Step, winrm_bundle
from .stylesheets import stylesheet

_METADATA = "openstack/latest"


def config_drive(plan: Plan, node: Node, keys: Keys, instance: str) -> dict[str, str]:
    """In OpenStack's layout, by path. cloudbase-init reads no NoCloud disk unless its image was told to."""
    assert node.vm, "an existing host has no config drive"
    gateway, netmask = str(node.vm.station.gateway), str(plan.spec.network.cidr.netmask)
    dns = [{"type": "dns", "address": gateway}]
    primary = {"id": "primary", "link": "Ethernet", "type": "ipv4", "ip_address": str(node.address), "netmask": netmask}
    mtu = {"mtu": plan.mtu} if plan.mtu else {}
    network = {
        "links": [{"id": "Ethernet", "type": "phy", "ethernet_mac_address": node.mac} | mtu],
        "networks": [primary | {"routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": gateway}]}],
        "services": dns,
    }
    login = {
        "USER": WINDOWS_USER,
        "PASSWORD": windows_logins.password(node, keys),
        "PFX": base64.b64encode(windows_logins.listener_pfx(node, keys)).decode(),
    }
    step = Step("first-boot", login, deadline=plan.deadline("join"))
    return winrm_bundle.for_disc(node.name, step, launcher=f"{_METADATA}/user_data") | {
        f"{_METADATA}/meta_data.json": json.dumps({"uuid": instance, "hostname": node.name}),
        f"{_METADATA}/network_data.json": json.dumps(network),
    }


def with_windows_devices(shared: str) -> str:
    """The provider takes one stylesheet, so Windows' templates are added to those that every domain has."""
    root = ElementTree.fromstring(shared)
    root.extend(ElementTree.fromstring(stylesheet("windows")))
    return ElementTree.tostring(root, encoding="unicode")

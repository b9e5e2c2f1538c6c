"""The documents with which Windows Setup and cloudbase-init make an image unattended."""

import configparser
import io
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

RELEASES = frozendict({"2022": "2k22", "2025": "2k25"})
"""Each release's folder on the virtio disc."""
LAUNCHER = "kubehatch/start.ps1"

# The discs get their letters in the order in which they are attached, after C.
_DRIVER_DISC, _ANSWER_DISC = "E:", "F:"
_CLOUDBASE = "C:/Program Files/Cloudbase Solutions/Cloudbase-Init"
_NAMESPACES = {
    "xmlns": "urn:schemas-microsoft-com:unattend",
    "xmlns:wcm": "http://schemas.microsoft.com/WMIConfig/2002/State",
}
_COMPONENT = {
    "processorArchitecture": "amd64",
    "publicKeyToken": "31bf3856ad364e35",
    "language": "neutral",
    "versionScope": "nonSxS",
}
_LOCALES = dict.fromkeys(("InputLocale", "SystemLocale", "UserLocale"), "en-US")


def driver_folders(release: str) -> list[str]:
    """The disk's and the NIC's."""
    return [f"/{driver}/{RELEASES[release]}/amd64" for driver in ("viostor", "NetKVM")]


def answer_file(release: str, index: int, product_key: str | None, password: str) -> str:
    """`password` serves the one automatic logon in which the image is sealed. Sysprep then clears it."""
    secret = {"Value": password, "PlainText": "true"}
    setup = {
        "DiskConfiguration": {
            "Disk": [
                {
                    "DiskID": 0,
                    "WillWipeDisk": "true",
                    # One partition, so that it can grow with the disk.
                    "CreatePartitions": {"CreatePartition": [{"Order": 1, "Type": "Primary", "Extend": "true"}]},
                    "ModifyPartitions": {
                        "ModifyPartition": [
                            {"Order": 1, "PartitionID": 1, "Active": "true", "Format": "NTFS", "Letter": "C"}
                        ]
                    },
                }
            ]
        },
        "ImageInstall": {
            "OSImage": {
                "InstallFrom": {"MetaData": [{"Key": "/IMAGE/INDEX", "Value": index}]},
                "InstallTo": {"DiskID": 0, "PartitionID": 1},
            }
        },
        "UserData": {"AcceptEula": "true"} | ({"ProductKey": {"Key": product_key}} if product_key else {}),
    }
    drivers = [{"Path": _windows_path(f"{_DRIVER_DISC}{folder}")} for folder in driver_folders(release)]
    launcher = _windows_path(f"{_ANSWER_DISC}/{LAUNCHER}")
    command = f"powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -File {launcher}"
    shell = {
        "TimeZone": "UTC",
        "OOBE": {"HideEULAPage": "true", "ProtectYourPC": 3},
        "UserAccounts": {"AdministratorPassword": secret},
        "AutoLogon": {"Enabled": "true", "LogonCount": 1, "Username": "Administrator", "Password": secret},
        "FirstLogonCommands": {"SynchronousCommand": [{"Order": 1, "CommandLine": command}]},
    }
    passes: dict[str, dict[str, Any]] = {
        "windowsPE": {
            "International-Core-WinPE": {"SetupUILanguage": {"UILanguage": "en-US"}, "UILanguage": "en-US", **_LOCALES},
            "PnpCustomizationsWinPE": {"DriverPaths": {"PathAndCredentials": drivers}},
            "Setup": setup,
        },
        "oobeSystem": {"International-Core": _LOCALES, "Shell-Setup": shell},
    }
    root = Element("unattend", _NAMESPACES)
    for name, components in passes.items():
        settings = SubElement(root, "settings", {"pass": name})
        for component, content in components.items():
            _fill(SubElement(settings, "component", {"name": f"Microsoft-Windows-{component}", **_COMPONENT}), content)
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True)


def cloudbase_files() -> dict[str, str]:
    """By path. The first is read during Setup, where naming the computer costs no restart of its own."""
    early = ["common.sethostname.SetHostNamePlugin"]
    plugins = [
        "common.networkconfig.NetworkConfigPlugin",
        "windows.extendvolumes.ExtendVolumesPlugin",
        "common.userdata.UserDataPlugin",
    ]
    return {
        f"{_CLOUDBASE}/conf/cloudbase-init-unattend.conf": _cloudbase(
            early, allow_reboot="false", stop_service_on_exit="false"
        ),
        f"{_CLOUDBASE}/conf/cloudbase-init.conf": _cloudbase(early + plugins),
    }


def _cloudbase(plugins: list[str], **options: str) -> str:
    """It asks no metadata server, makes no account, and sets up no listener."""
    parser = configparser.ConfigParser()
    parser["DEFAULT"] = options | {
        "metadata_services": "cloudbaseinit.metadata.services.configdrive.ConfigDriveService",
        "plugins": ",".join(f"cloudbaseinit.plugins.{plugin}" for plugin in plugins),
        "check_latest_version": "false",
        "log_dir": f"{_CLOUDBASE}/log",
        "log_file": "cloudbase-init.log",
        # The hypervisor keeps this as the VM's console log.
        "logging_serial_port_settings": "COM1,115200,N,8",
    }
    parser["config_drive"] = {"types": "iso", "locations": "cdrom", "raw_hdd": "false", "vfat": "false"}
    parser.write(text := io.StringIO())
    return text.getvalue()


def _fill(parent: Element, content: Mapping[str, Any]) -> None:
    """A list stands for items that Setup adds to a collection."""
    for tag, value in content.items():
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                key = {"wcm:keyValue": str(number)} if tag == "PathAndCredentials" else {}
                _fill(SubElement(parent, tag, {"wcm:action": "add", **key}), item)
        elif isinstance(value, Mapping):
            _fill(SubElement(parent, tag), value)
        else:
            SubElement(parent, tag).text = str(value)


def _windows_path(path: str) -> str:
    return path.replace("/", "\\")

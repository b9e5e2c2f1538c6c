"""Everything that the lab builds, and what each part is made from."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.lab import conda, firewall, golang, images, keys, tools
from tests.lab.cache import Part, scripted
from tests.lab.layout import CACHE, CHECKOUT, HOME, MIRROR_PORT, SERVER, SOURCE, LabError
from tests.lab.locking import exclusive

KUBERNETES_VERSIONS = ("1.33.4", "1.34.3")

_RECIPES = SOURCE / "recipes"
_PLUGIN_SOURCES = SOURCE / "plugins"


def _fetch_kubernetes(folder):
    for version in KUBERNETES_VERSIONS:
        specs = [f"kubernetes-{role}=={version}" for role in ("node", "server", "client")]
        conda.install(folder / f"v{version}", *specs, dependencies=False)
    conda.install(folder / "coredns", "coredns==1.8.4", dependencies=False)


def _link_plugins(folder):
    (folder / "pulumi-resource-libvirt").symlink_to(LIBVIRT_PLUGIN.path / "pulumi-resource-libvirt")
    (folder / "pulumi-resource-command").symlink_to(_PLUGIN_SOURCES / "pulumi-resource-command.sh")


def _make_registry(folder):
    images.publish(folder, DEBIAN.path, KUBERNETES.path)


DEBIAN = scripted("debian", _RECIPES / "debian.sh")
KUBERNETES = Part("kubernetes", _fetch_kubernetes, KUBERNETES_VERSIONS)
ROOT = scripted("root", _RECIPES / "root.sh", DEBIAN, f"http://{SERVER}:{MIRROR_PORT}/apt")
CONTAINER = scripted("container", _RECIPES / "container.sh", ROOT, SERVER, os.uname().release)
DISK = scripted("disk", _RECIPES / "disk.sh", ROOT, DEBIAN, reads=[_RECIPES / "initramfs-init.sh"])
DOWNLOADS = scripted("downloads", _RECIPES / "downloads.sh", DEBIAN, KUBERNETES)
REGISTRY = Part(
    "registry",
    _make_registry,
    *(DEBIAN, KUBERNETES, SOURCE / "images.py", SOURCE / "registry.py", images.COREDNS_START, *firewall.RECIPE),
)
LIBVIRT_PLUGIN = golang.compiled(
    "libvirt-plugin", _PLUGIN_SOURCES / "libvirt", "pulumi-resource-libvirt", golang.QUICKLY
)
# Each checkout runs its own copy of the command plugin, so each has its own folder of links.
PLUGINS = Part("plugins", _link_plugins, LIBVIRT_PLUGIN, str(CHECKOUT))


def build():
    """Install and build whatever is missing, side by side."""
    CACHE.mkdir(parents=True, exist_ok=True)
    if HOME.stat().st_uid != 0:
        raise LabError(f"{HOME} does not belong to root, who runs what is in it: remove it, or set KUBEHATCH_LAB")
    with ThreadPoolExecutor(max_workers=8) as pool:
        jobs = [pool.submit(job) for job in (PLUGINS.build, firewall.PROGRAM.build, KUBERNETES.build, tools.install)]
        with exclusive(CACHE / "locks" / "apt"):
            if subprocess.run(["bash", _RECIPES / "machine-packages.sh"], stdin=subprocess.DEVNULL).returncode:
                raise LabError("could not install the packages that the lab needs")
        keys.public(keys.LOGIN)
        jobs.append(pool.submit(firewall.IPSET.build))
        DEBIAN.build()
        jobs += [pool.submit(part.build) for part in (CONTAINER, DISK, DOWNLOADS, REGISTRY)]
        for job in jobs:
            job.result()

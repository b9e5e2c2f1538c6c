"""Kubeinit's `spec` shorthand, expanded to ordinary settings."""

import re
from typing import Any

from .errors import Problem, SettingsError
from .values import Section


def expand(settings: dict[str, Any]) -> dict[str, Any]:
    found = re.fullmatch(r"(\w+)-(\w+)-([0-9]{1,4})-([0-9]{1,4})-([0-9]{1,4})", str(settings["spec"]).strip())
    if not found:
        raise _refused("write DISTRIBUTION-DRIVER-CONTROLLERS-COMPUTES-HYPERVISORS, such as k8s-libvirt-3-2-1")
    distribution, driver, controllers, computes, hypervisors = found.groups()
    if distribution != "k8s":
        raise _refused(f"the distribution {distribution} is not supported; kubehatch builds only k8s")
    if driver != "libvirt":
        raise _refused(f"the driver {driver} is not supported; kubehatch drives only libvirt")
    if int(hypervisors) != (declared := len(_section(settings, "hypervisors")) or 1):
        raise _refused(f"names {hypervisors} hypervisors, but `hypervisors` declares {declared}")
    workers = _section(settings, "workers")
    # In Python, a setting may be given by its field's name.
    planes = "control_plane" if "control_plane" in settings else "controlPlane"
    return {key: value for key, value in settings.items() if key != "spec"} | {
        planes: _counted(_section(settings, planes), int(controllers), "controlPlane"),
        "workers": workers | {"compute": _counted(_section(workers, "compute"), int(computes), "workers.compute")},
    }


def _section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    if isinstance(section := settings.get(key) or {}, Section):
        return section.model_dump(exclude_unset=True)
    if not isinstance(section, dict):
        raise SettingsError([Problem(key, "must be a mapping")])
    return section


def _counted(pool: dict[str, Any], count: int, key: str) -> dict[str, Any]:
    if pool.get("count") not in (None, count, str(count)):
        raise _refused(f"asks for {count} nodes, but {key}.count is {pool['count']}; keep one of the two")
    return pool | {"count": count}


def _refused(cause: str) -> SettingsError:
    return SettingsError([Problem("spec", cause)])

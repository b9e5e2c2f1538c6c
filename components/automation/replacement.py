"""The settings of the two ups that replace a node. Pure."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..render.documents import merge
from ..spec import Node, Plan, Problem, Role, parse, resolve
from ..spec.changes import Action, changes, refusals
from ..spec.keys import unflatten
from ..spec.parse import require_node
from ..spec.values import format_size
from .errors import ChangeRefused


class Stage(NamedTuple):
    overlay: dict[str, Any]
    """The top-level settings that differ from the stack file's."""
    plan: Plan


def stages(old: Plan | None, settings: Mapping[str, Any], name: str) -> tuple[Stage, Stage]:
    """Without the node, then with it. Raises ChangeRefused unless both can be done."""

    def stage(overlay: dict[str, Any]) -> Stage:
        merged = merge(settings, overlay)
        return Stage({key: merged[key] for key in overlay}, resolve(parse(merged)))

    new = resolve(parse(settings))
    if name in new.spec.absent:
        raise _refused("absent", f"lists {name}; take it off the list, and `kubehatch up` brings it back")
    node = require_node(new, name, "NODE")
    if new.spec.protect:
        raise _refused("protect", f"{name} cannot be rebuilt while the cluster is protected; set it to false first")
    if not old:
        raise _refused("NODE", "the stack has no cluster yet; run `kubehatch up`")
    if node.role is not Role.WORKER and sum(other.role is node.role for other in new.nodes) == 1:
        way = "grow to three first, or use `kubehatch backup` and `kubehatch restore`"
        raise _refused(node.pool, f"{name} is its only node, and the cluster's data would go with it; {way}")
    # An edit to a whole pool rebuilds each of its nodes. The others stay as they are until their own turn.
    waiting = {change.node for change in changes(old, new) if change.action is Action.REBUILD} - {name}
    pins = {key: value for other in old.nodes if other.name in waiting for key, value in _as_built(other).items()}
    pinned = {section: value for section, value in unflatten(pins).items() if value}
    without, again = stage(pinned | {"absent": [*new.spec.absent, name]}), stage(pinned)
    if problems := refusals(old, without.plan) or refusals(without.plan, again.plan):
        raise ChangeRefused(problems)
    return without, again


def _as_built(node: Node) -> dict[str, Any]:
    if not node.vm:
        return {}
    image = node.vm.image.model_dump(by_alias=True)
    return {
        f"{node.key}.address": str(node.address),
        f"{node.key}.image": image,
        f"{node.key}.disk": format_size(node.vm.disk),
    }


def _refused(key: str, cause: str) -> ChangeRefused:
    return ChangeRefused([Problem(key, cause)])

"""Checks and compares stack files around their `secure:` values, which cannot be read without the passphrase."""

import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .change_table import row_for
from .changes import Action, Change, changes
from .errors import Problem, SettingsError
from .keys import join_key
from .parse import parse
from .plan import Plan
from .resolve import resolve
from .stackfile import Path, Secure

_POOL = r"(controlPlane|etcd|workers(\.[-\w]+)?)"
_DECIDES_NODES = re.compile(
    rf"spec|absent.*|network(\.(cidr|podCidr))?|endpoint.*|hypervisors(\.[-\w]+(\.reserved)?)?"
    rf"|{_POOL}(\.(count|os|firstAddress|hypervisors.*|(hosts|nodes)(\.[-\w]+(\.(address|hypervisor))?)?))?"
)
_CHECKED_ALONE = re.compile(r"(proxy|mirrors|downloads|ssh|timeouts|extraArgs)\b.*|.*\.(labels|taints|hostKey|ssh)\b.*")


@dataclass(frozen=True)
class Reading:
    settings: Mapping[str, Any]
    unknown: frozenset[Path]
    """Left out, since no text can stand in for them."""
    plan: Plan | None
    """None if it depends on what is unknown."""

    @property
    def encrypted(self) -> list[str]:
        return [join_key(path) for path in secure_paths(self.settings)]


def secure_paths(value: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, Secure):
        yield path
    elif isinstance(value, Mapping | list):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from secure_paths(item, (*path, step))


def read_around(settings: Mapping[str, Any], unknown: Set[Path] = frozenset()) -> Reading:
    """Raises SettingsError only for what is wrong whatever the encrypted values are."""
    secure = set(secure_paths(settings))
    left_out = {*unknown, *(_whole_list(path) for path in secure if _DECIDES_NODES.fullmatch(join_key(path)))}
    while True:
        parsed = False
        try:
            spec, parsed = parse(_without(settings, left_out)), True
            blind = any(_DECIDES_NODES.fullmatch(join_key(path)) for path in left_out)
            return Reading(settings, frozenset(left_out), None if blind else resolve(spec))
        except SettingsError as error:
            blamed = {path for problem in error.problems for path in _blame(problem, secure, left_out, parsed)}
            if blamed - left_out:
                left_out |= blamed
            elif parsed and not all(_CHECKED_ALONE.fullmatch(join_key(path)) for path in left_out):
                # A default took the place of something that other settings must agree with.
                return Reading(settings, frozenset(left_out), None)
            else:
                raise


def compare(old: Reading | None, new: Reading | None) -> tuple[Plan | None, Plan | None, list[Change]]:
    """The two plans as far as they are known, and the changes. None stands for no stack file."""
    if old and new:
        # What one file hides is left out of both, so that a default is never taken for an edit.
        while old.unknown != new.unknown:
            old, new = (read_around(side.settings, old.unknown | new.unknown) for side in (old, new))
    before, after = (side.plan if side else None for side in (old, new))
    if (old and not before) or (new and not after):
        keys = ", ".join(sorted({join_key(path) for side in (old, new) if side for path in side.unknown}))
        reason = "encrypted, so what happens to the nodes shows only in `kubehatch plan` against the stack"
        same = old and new and old.settings == new.settings
        return None, None, [] if same else [Change(None, Action.UPDATE, reason, keys)]
    found = changes(before, after)
    if old and new:
        edited = sorted(path for path in old.unknown if value_at(old.settings, path) != value_at(new.settings, path))
        found += [Change(None, Action.UPDATE, _unseen_edit(key), key) for key in map(join_key, edited)]
    return before, after, found


def value_at(value: Any, path: Path) -> Any:
    try:
        for step in path:
            value = value[step]
    except LookupError, TypeError:
        return None
    return value


def _unseen_edit(key: str) -> str:
    pattern = re.sub(r"\b(workers|nodes|hosts)\.[-\w]+", r"\1.*", key)
    with suppress(KeyError):
        row = row_for(pattern)
        return f"is encrypted, and may have changed; such a change is `{row.effect}`: {row.reason}"
    return "is encrypted, and may have changed"


def _blame(problem: Problem, secure: Set[Path], left_out: Set[Path], parsed: bool) -> Iterator[Path]:
    """What to leave out next: a value that cannot be text, or else the section that needs it."""
    if problem.cause.startswith("is not a setting"):
        return
    for path in secure | left_out:
        itself = re.match(rf"{re.escape(join_key(path))}($|[.\[])", problem.key)
        if itself and path not in left_out:
            yield _whole_list(path)
        elif not parsed and len(path) > 1 and (itself or problem.key == join_key(path[:-1])):
            yield _whole_list(path[:-1])


def _whole_list(path: Path) -> Path:
    return next((path[:place] for place, step in enumerate(path) if isinstance(step, int)), path)


def _without(value: Any, left_out: Set[Path], path: Path = ()) -> Any:
    if not (left_out and isinstance(value, Mapping)):
        return value
    return {key: _without(item, left_out, (*path, key)) for key, item in value.items() if (*path, key) not in left_out}

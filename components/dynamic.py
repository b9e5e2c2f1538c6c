"""What kubehatch's dynamic resources share: their inputs, and the process in which they run.

A provider's class is stored in the stack by its module and name. Neither may change while such stacks exist.
"""

import gc
import json
import os
import select
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import pulumi
from pulumi import Output
from pulumi.dynamic import ConfigureRequest, DiffResult, ResourceProvider

from .short_lived import spare_the_collector
lazy from .operations.live import LiveCluster
lazy from .operations.pki import Keys
lazy from .spec import ClusterSpec, Plan, parse, resolve
lazy from .spec.keys import flatten, split_key, unflatten
lazy from .transport import Connection

type Props = dict[str, Any]
type _Plan = Plan
"""`dataclass` looks up its fields' types, but not an alias. A provider that only diffs need not load the settings."""

_logins: defaultdict[tuple[str, str], dict[str, Connection]] = defaultdict(dict)
"""The resources of one plan share their SSH connections, which last as long as the run."""


@dataclass(frozen=True)
class Basis:
    """What every component is built from."""

    name: str
    plan: _Plan
    keys: Output[str]
    """The cluster's `Keys`, as secret JSON."""
    secret_keys: frozenset[str] = frozenset()

    def with_keys[T](self, derive: Callable[[Keys], T]) -> Output[T]:
        """Something made from the keys. It is a secret, until it is passed through `Output.unsecret`."""
        return self.keys.apply(lambda text: derive(load_keys(text)))

    @cached_property
    def cluster_id(self) -> Output[str]:
        return Output.unsecret(self.with_keys(lambda keys: keys.cluster_id))

    @cached_property
    def settings(self) -> str:
        return json.dumps({key: leaf.value for key, leaf in flatten(self.plan.spec).items()})

    @cached_property
    def packed_inputs(self) -> Props:
        """For a resource that decides for itself what is a change: all settings, as one secret."""
        return {"keys": self.keys, "settings": Output.secret(self.settings)}

    @cached_property
    def flat_inputs(self) -> Props:
        """For a resource whose diff people read: one input for each setting."""
        return {"keys": self.keys} | {
            key: Output.secret(leaf.value) if leaf.secret or split_key(key)[0] in self.secret_keys else leaf.value
            for key, leaf in flatten(self.plan.spec).items()
        }


@lru_cache(4)
def load_keys(text: str) -> Keys:
    return Keys.load(text)


def plan_of(props: Mapping[str, Any]) -> Plan:
    """The plan in a resource's inputs or outputs, packed or flat."""
    return _resolve(_settings_in(props))


def _settings_in(props: Mapping[str, Any]) -> str:
    if "settings" in props:
        return json.dumps(json.loads(props["settings"]), sort_keys=True)
    names = {field.alias for field in ClusterSpec.model_fields.values()}
    return json.dumps({key: value for key, value in props.items() if split_key(key)[0] in names}, sort_keys=True)


@lru_cache(8)
def _resolve(settings: str) -> Plan:
    return resolve(parse(unflatten(json.loads(settings))))


def live_cluster(props: Mapping[str, Any]) -> LiveCluster:
    settings = _settings_in(props)
    return LiveCluster(_resolve(settings), load_keys(props["keys"]), _report, _logins[settings, props["keys"]])


def _report(line: str) -> None:
    # One write, so that the lines of nodes that work side by side do not mix.
    sys.stdout.write(f"{line}\n")


def with_drift(props: Props, found: str) -> Props:
    """A resource's outputs after a refresh. While `drift` is there, the next `up` mends it."""
    if found:
        # Pulumi shows nothing of an output that a refresh changed.
        _report(f"{props.get('node', 'cluster')}: {found}")
    return {key: value for key, value in props.items() if key != "drift"} | ({"drift": found} if found else {})


def options(opts: pulumi.ResourceOptions | None, **ours: Any) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(**ours))


class Provider(ResourceProvider):
    """Stateless. Unless `watched` names an input, the resource is made once and never changes."""

    serialize_as_secret_always = False
    watched: tuple[str, ...] = ()

    def configure(self, req: ConfigureRequest) -> None:
        _tune_provider_process()

    def diff(self, _id: str, _olds: Props, _news: Props) -> DiffResult:
        """`drift` is what `read` found wrong. Nothing is ever replaced: an update mends it."""
        if _olds.get("drift"):
            return DiffResult(changes=True)
        # With None the engine compares the inputs itself, and only then does `--diff` leave out the unchanged ones.
        return DiffResult(changes=None if any(_olds.get(key) != _news.get(key) for key in self.watched) else False)


@cache
def _tune_provider_process() -> None:
    # Pulumi's server shows a failure as a traceback. Ours already name the node, the step and the cause.
    sys.tracebacklimit = 0
    spare_the_collector()
    threading.Thread(target=_end_with_the_engine, daemon=True).start()
    # It also has four threads for all dynamic resources, and no setting for that, so a fifth join would wait.
    for executor in gc.get_referrers(ThreadPoolExecutor):
        if isinstance(executor, ThreadPoolExecutor) and executor._max_workers == 4:
            executor._max_workers = 256
            # Only a submission starts a thread, and a refresh has all its reads queued by now.
            for _ in range(executor._work_queue.qsize()):
                executor.submit(int)


def _end_with_the_engine() -> None:
    """A killed engine leaves this process running, where it would go on changing nodes beside the next run."""
    # Standard output is a pipe to the engine. Asked for no event, poll returns only when its other end closes.
    (pipe := select.poll()).register(sys.stdout, 0)
    pipe.poll()
    os._exit(1)

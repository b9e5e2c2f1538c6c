"""One run at a time on a stack. A lock is removed only on proof that its run is dead."""

import fcntl
import json
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

lazy import psutil

from .engine import Engine
from .errors import StackLocked


@contextmanager
def exclusive(engine: Engine, say: Callable[[str], None]) -> Iterator[None]:
    """Pulumi's lock covers one of its commands. This covers all that one of ours runs, and dies with its process."""
    with engine.own_file(".lock").open("w") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StackLocked(f"the stack {engine.name} is locked by another kubehatch run, which is alive") from None
        for lock in _pulumi_locks(engine):
            say(remove_if_stale(lock))
        yield


def remove_if_stale(lock: Path) -> str:
    """Unlike `pulumi cancel`, this cannot take with it the lock of a run that has just begun."""
    try:
        holder = json.loads(lock.read_bytes())
    except FileNotFoundError:
        return "another run has just ended"
    who = f"{holder['username']}@{holder['hostname']} (pid {holder['pid']})"
    if holder["hostname"] != socket.gethostname():
        advice = "Once you are sure that it has ended, run `pulumi cancel`"
        raise StackLocked(f"the stack is locked by {who} since {holder['timestamp']}, on another machine. {advice}")
    if _is_alive(holder["pid"], datetime.fromisoformat(holder["timestamp"])):
        raise StackLocked(f"the stack is locked by {who}, which is still running; wait for it to end")
    lock.unlink(missing_ok=True)
    lock.with_name(f"{lock.name}.attrs").unlink(missing_ok=True)
    return f"removed the lock of a run that was killed: {who}"


def _is_alive(pid: int, locked: datetime) -> bool:
    try:
        process = psutil.Process(pid)
        # After a reboot the number may be another program's. The name is asked too, since clocks get stepped.
        is_another = process.create_time() > locked.timestamp() + 2 and "pulumi" not in process.name()
        return process.status() != psutil.STATUS_ZOMBIE and not is_another
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def _pulumi_locks(engine: Engine) -> list[Path]:
    """Only a file backend's. A bucket is shared by machines whose names may well be the same."""
    scheme, _, place = engine.backend().partition("://")
    if scheme != "file":
        return []
    locks = engine.folder / Path(place.partition("?")[0]).expanduser() / ".pulumi" / "locks"
    return sorted((locks / "organization" / engine.project["name"] / engine.short_name).glob("*.json"))

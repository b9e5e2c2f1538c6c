"""Turn-taking between processes."""

import contextlib
import fcntl
import sys


@contextlib.contextmanager
def exclusive(path, notice=None):
    """Hold the lock file `path`, printing `notice` if that means waiting."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if notice:
                print(f"lab: {notice}", file=sys.stderr, flush=True)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield

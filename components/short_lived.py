"""Pulumi starts the program and the provider anew for each preview and each update."""

import atexit
import gc


def spare_the_collector() -> None:
    """Such a process would spend a fifth of its time looking for garbage, much of that as it ends."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

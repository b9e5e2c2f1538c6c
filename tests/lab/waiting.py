"""Polling with a deadline."""

import time

from tests.lab.layout import LabError


def until(condition, what, seconds=60, pause=0.05):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {seconds} s for {what}")
        time.sleep(pause)
    return value

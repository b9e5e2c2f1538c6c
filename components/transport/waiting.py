"""Polling with a deadline: the only way in which kubehatch waits."""

import time
from collections.abc import Callable

from .step import StepFailed


class NotYet(Exception):
    """The condition does not hold, for this reason. It may soon."""


def wait_until[T](
    node: str,
    step: str,
    seconds: float,
    condition: Callable[[], T],
    failure: type[StepFailed] = StepFailed,
    pace: int = 1,
) -> T:
    """Call `condition` until it stops raising NotYet. Past the deadline, its last reason is the cause.

    A higher `pace` asks less often, for hosts so slow that the asking would hold them up.
    """
    start = time.monotonic()
    while True:
        try:
            return condition()
        except NotYet as reason:
            waited = time.monotonic() - start
            if waited >= seconds:
                raise failure(node, step, f"{reason} (gave up after {waited:.0f} s)") from None
        # Quick at first, since most waits are short; slower later, so that a long one costs little.
        time.sleep(min(0.1 * pace**2 + waited / 30, pace, seconds - waited))

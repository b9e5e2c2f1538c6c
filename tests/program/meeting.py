"""A provider whose creations finish only if enough of them run at once."""

import threading

from pulumi.dynamic import CreateResult

from kubehatch.dynamic import Provider

PARTIES = 12
_ALL_HERE = threading.Barrier(PARTIES, timeout=10)


class MeetingProvider(Provider):
    def create(self, props):
        if "failure" in props:
            raise RuntimeError(props["failure"])
        return CreateResult(str(_ALL_HERE.wait()), {})

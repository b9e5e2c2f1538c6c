"""Settings that only Windows nodes have."""

from .values import Section


class WinRm(Section):
    """How to reach an existing Windows host."""


class Windows(Section):
    """Settings for all Windows nodes."""

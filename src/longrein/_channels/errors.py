"""A service's failures, sorted by what to do about them."""

from longrein._core.errors import LongreinError


class TryLaterError(LongreinError):
    """Trying again is right. The channel itself keeps to any wait that it was told."""


class ChatClosedError(LongreinError):
    """Nothing gets through until the user writes again."""


class RefusedError(LongreinError):
    """It will never work."""

"""Who may post, and how often."""

import hmac
import os
import time
from collections import Counter, deque

_WINDOW = 60.0


class RateLimit:
    """A sliding minute for each client. A refused request does not count."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._admitted: deque[tuple[float, str]] = deque()
        self._counts: Counter[str] = Counter()

    def wait_for(self, client: str) -> float:
        """Seconds until the client may come again. With 0 it is admitted, and counted."""
        now = time.monotonic()
        while self._admitted and self._admitted[0][0] <= now - _WINDOW:
            _, earlier = self._admitted.popleft()
            self._counts[earlier] -= 1
            if not self._counts[earlier]:
                del self._counts[earlier]
        if self._counts[client] >= self._per_minute:
            return next(at for at, who in self._admitted if who == client) + _WINDOW - now
        self._admitted.append((now, client))
        self._counts[client] += 1
        return 0

    def give_back(self, client: str) -> None:
        """Its last request does not count after all."""
        if last := next((entry for entry in reversed(self._admitted) if entry[1] == client), None):
            self._admitted.remove(last)
            self._counts -= Counter([client])


def is_signed(secret: str, body: bytes, header: str) -> bool:
    expected = "sha256=" + hmac.new(os.fsencode(secret), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), header.encode("latin-1"))


def is_bearer(secret: str, header: str) -> bool:
    scheme, _, token = header.encode("latin-1").partition(b" ")
    return scheme.lower() == b"bearer" and hmac.compare_digest(os.fsencode(secret), token.strip())

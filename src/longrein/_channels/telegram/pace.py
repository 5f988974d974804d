"""Telegram's pace: about a message a second in a chat, 20 a minute in a group, and 30 a second in all."""

import asyncio
import time
from collections import defaultdict, deque

_A_MINUTE_IN_A_GROUP = 20


class _Allowance:
    """One message for each `interval`, and `burst` of them at once."""

    def __init__(self, *, interval: float, burst: int) -> None:
        self._interval = interval
        self._burst = burst
        self._busy_until = 0.0

    @property
    def backlog(self) -> float:
        """How many of the burst are used up."""
        return max(self._busy_until - time.monotonic(), 0) / self._interval

    def take(self) -> float:
        """Returns the seconds to wait."""
        self._busy_until = max(self._busy_until, time.monotonic()) + self._interval
        return max(self.backlog - self._burst, 0) * self._interval


class Pace:
    def __init__(self) -> None:
        self._overall = _Allowance(interval=1 / 30, burst=30)
        self._chats: dict[int, _Allowance] = {}
        self._held_until: defaultdict[int, float] = defaultdict(float)
        self._in_groups: defaultdict[int, deque[float]] = defaultdict(deque)

    def hold(self, chat: int, seconds: float) -> None:
        self._held_until[chat] = max(self._held_until[chat], time.monotonic() + seconds)

    def is_held(self, chat: int) -> bool:
        return self._held_until[chat] > time.monotonic()

    def has_room(self, chat: int) -> bool:
        """Only when the chat has been quiet, so that most of what it may take is left for answers."""
        is_quiet = not self._of(chat).backlog and len(self._last_minute(chat)) < _A_MINUTE_IN_A_GROUP / 2
        return is_quiet and not self.is_held(chat) and self._overall.backlog < 10

    async def wait(self, chat: int) -> None:
        """Until one more message may go to that chat, which is then counted."""
        if wait := max(self._of(chat).take(), self._overall.take()):
            await asyncio.sleep(wait)
        while (wait := self._closed_until(chat) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        if chat < 0:
            self._in_groups[chat].append(time.monotonic())

    def _closed_until(self, chat: int) -> float:
        sent = self._last_minute(chat)
        return max(self._held_until[chat], sent[0] + 60 if len(sent) >= _A_MINUTE_IN_A_GROUP else 0)

    def _last_minute(self, chat: int) -> deque[float]:
        """When each of a group's messages was sent."""
        sent = self._in_groups[chat]
        while sent and sent[0] <= time.monotonic() - 60:
            sent.popleft()
        return sent

    def _of(self, chat: int) -> _Allowance:
        return self._chats.setdefault(chat, _Allowance(interval=1, burst=20))

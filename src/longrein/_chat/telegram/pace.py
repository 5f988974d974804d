"""Telegram's pace: about a message a second in a chat, 20 a minute in a group, and 30 a second in all."""

import asyncio
import time
from collections import defaultdict


class _Allowance:
    """One message for each `interval`, and `burst` of them at once."""

    def __init__(self, interval: float, burst: int) -> None:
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
        self._overall = _Allowance(1 / 30, 30)
        self._chats: dict[int, _Allowance] = {}
        self._held_until: defaultdict[int, float] = defaultdict(float)

    def hold(self, chat: int, seconds: float) -> None:
        self._held_until[chat] = max(self._held_until[chat], time.monotonic() + seconds)

    def is_held(self, chat: int) -> bool:
        return self._held_until[chat] > time.monotonic()

    def has_room(self, chat: int) -> bool:
        """Only when the chat has been quiet, so that the burst is left for answers."""
        return not self.is_held(chat) and self._of(chat).backlog < 1 and self._overall.backlog < 10

    async def turn(self, chat: int) -> None:
        if wait := max(self._of(chat).take(), self._overall.take()):
            await asyncio.sleep(wait)
        while self.is_held(chat):
            await asyncio.sleep(self._held_until[chat] - time.monotonic())

    def _of(self, chat: int) -> _Allowance:
        return self._chats.setdefault(chat, _Allowance(1, 20) if chat > 0 else _Allowance(3, 15))

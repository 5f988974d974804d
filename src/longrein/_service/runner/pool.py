"""Agents that stay open between turns, since starting one takes longer than many answers do."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from longrein._core.concurrency import uninterrupted
from longrein.agents import Agent, ApprovalRequested, QuestionAsked, Session, SessionOptions
from longrein.agents._internal import Approval


class Asker(Protocol):
    async def approve(self, request: ApprovalRequested) -> Approval: ...

    async def answer(self, asked: QuestionAsked) -> str | None: ...


@dataclass(eq=False)
class _Warm:
    agent: str
    options: SessionOptions
    """Those of the task that has it, or had it last."""
    resources: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)
    session: Session = field(init=False)
    asker: Asker | None = None
    """The session keeps the callbacks that it was opened with, so they pass through here."""
    has_history: bool = False
    idle_since: float = 0

    def suits(self, agent: Agent, options: SessionOptions) -> bool:
        holds = self.session.id if self.has_history else self.options.session_id
        return self.agent == agent.name and vars(self.options) | {"session_id": holds} == vars(options)

    async def approve(self, request: ApprovalRequested) -> Approval:
        return self.asker is not None and await self.asker.approve(request)

    async def answer(self, question: QuestionAsked) -> str | None:
        return await self.asker.answer(question) if self.asker else None


class SessionPool:
    """At most `size` idle sessions, each for at most `lifetime` seconds."""

    def __init__(self, size: int, lifetime: float) -> None:
        self._size = size
        self._lifetime = lifetime
        self._idle: dict[str, _Warm] = {}
        self._closing: dict[str, asyncio.Future[None]] = {}

    @property
    def has_room(self) -> bool:
        return len(self._idle) < self._size

    @contextlib.asynccontextmanager
    async def lend(
        self,
        key: str,
        agent: Agent,
        options: SessionOptions,
        *,
        asker: Asker | None = None,
        for_a_turn: bool = True,
    ) -> AsyncIterator[Session]:
        if key in self._idle and self._idle[key].suits(agent, options):
            warm = self._idle.pop(key)
        else:
            await self.drop(key)  # Some agents refuse a session that another process has open.
            warm = _Warm(agent.name, options)
            opening = agent.open(replace(options, approve=warm.approve, answer=warm.answer))
            warm.session = await warm.resources.enter_async_context(opening)
        warm.options, warm.asker = options, asker
        warm.has_history |= for_a_turn
        try:
            yield warm.session
        finally:
            self._retire(key)
            warm.idle_since, self._idle[key] = time.monotonic(), warm
            self.expire()

    async def drop(self, key: str) -> None:
        self._retire(key)
        if key in self._closing:
            await uninterrupted(self._closing[key])

    def expire(self) -> None:
        for key, warm in list(self._idle.items()):  # The longest idle come first.
            if len(self._idle) > self._size or time.monotonic() - warm.idle_since > self._lifetime:
                self._retire(key)

    async def aclose(self) -> None:
        for key in list(self._idle):
            self._retire(key)
        await uninterrupted(asyncio.gather(*self._closing.values(), return_exceptions=True))

    def _retire(self, key: str) -> None:
        if warm := self._idle.pop(key, None):
            earlier = [self._closing[key]] if key in self._closing else []
            closing = self._closing[key] = asyncio.ensure_future(_close(warm, earlier))
            closing.add_done_callback(lambda _: self._closing.get(key) is closing and self._closing.pop(key))


async def _close(warm: _Warm, earlier: list[asyncio.Future[None]]) -> None:
    await asyncio.gather(warm.resources.aclose(), *earlier, return_exceptions=True)

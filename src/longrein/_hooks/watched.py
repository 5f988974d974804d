"""The user's own agent, made to look like any other: a prompt is a hook's answer, and hooks are events."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from longrein._core.values import Event, Usage
from longrein.agents import (
    AgentStatus,
    Image,
    Session,
    SessionOptions,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
)


class WatchedAgent:
    """Both the `Agent` and its one `Session`, for one task."""

    _reports_every_call = _calls_wait_for_us = True

    def __init__(self, name: str, session_id: str) -> None:
        self.name = name
        self.id = session_id
        self.prompts: asyncio.Queue[str] = asyncio.Queue()
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._open_calls: set[str] = set()

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open_calls)

    def did(self, event: Event) -> None:
        match event:
            case ToolStarted(id=call):
                self._open_calls.add(call)
            case ToolCompleted(id=call) if call not in self._open_calls:  # It began in an earlier turn.
                return
            case ToolCompleted(id=call):
                self._open_calls.remove(call)
        self._events.put_nowait(event)

    def stopped(self, text: str = "", *, is_cancelled: bool = False) -> None:
        for call in [*self._open_calls]:  # No hook follows one that failed or was refused.
            self.did(ToolCompleted(id=call, ok=False))
        self.did(TurnCompleted(status="cancelled" if is_cancelled else "completed", text=text, usage=Usage()))

    async def send(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        self.prompts.put_nowait(prompt)
        while not isinstance(event := await self._events.get(), TurnCompleted):
            yield event
        yield event

    async def cancel(self) -> None:
        self.stopped(is_cancelled=True)

    def open(self, options: SessionOptions) -> contextlib.AbstractAsyncContextManager[Session]:
        return contextlib.nullcontext(self)

    def installed(self) -> bool:
        return True

    async def status(self) -> AgentStatus:
        return AgentStatus(name=self.name, available=True)

    async def clear_session(self, session_id: str) -> None:
        """The session is the user's."""

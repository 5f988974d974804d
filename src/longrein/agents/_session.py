"""The driver that all agents share: timeouts, cancelling, recovery, and exactly one end to each turn."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Protocol

from longrein._core.concurrency import abandon, first_of, settled, uninterrupted
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import well_formed
from longrein._core.values import Event
from longrein.agents._contract import AgentError, Image, Session, SessionLostError, SessionOptions
from longrein.agents._events import Status, TurnCompleted
from longrein.agents._host import Host
from longrein.agents._turn import Turn

_INTERRUPT_GRACE = 2.0


class Connection(Protocol):
    """One running agent, past its handshake. It reports to the `Host` that it was given."""

    @property
    def alive(self) -> bool: ...

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        """Return when the agent has finished, or raise `AgentError`."""

    async def interrupt(self) -> None:
        """Ask the agent to make `turn` end soon."""


Connect = Callable[[Host, str | None], AbstractAsyncContextManager[Connection]]
"""Starts an agent, resuming the session if an id is given. Raises `SessionLostError` if that is gone."""


@contextlib.asynccontextmanager
async def open_session(connect: Connect, options: SessionOptions) -> AsyncIterator[Session]:
    session = _LiveSession(connect, options)
    try:
        yield session
    finally:
        await uninterrupted(session.close())


class _LiveSession:
    def __init__(self, connect: Connect, options: SessionOptions) -> None:
        self._connect = connect
        self._options = options
        self._host = Host(options)
        self._has_history = options.session_id is not None
        self._closed = False
        self._resources = AsyncExitStack()
        self._connection: Connection | None = None
        self._starting: asyncio.Task[Connection] | None = asyncio.create_task(self._start())
        self._running: asyncio.Task[None] | None = None

    @property
    def id(self) -> str | None:
        return self._host.session_id

    async def send(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        if self._closed:
            raise UsageError("This session is closed.", "Open another, and give it the session's id.")
        if self._host.turn:
            raise UsageError("This session is in the middle of a turn.", "Read it to its end, or cancel it.")
        if not prompt.strip():
            raise UsageError("The prompt is empty.", "Say what the agent should do.")
        if self._running:
            self._host.events = asyncio.Queue()  # Whatever an abandoned turn left unread.
        events, turn = self._host.events, Turn()
        self._host.turn = turn
        self._running = running = asyncio.create_task(self._run(turn, well_formed(prompt), images))
        try:
            while True:
                event = await events.get()
                yield event
                events.task_done()
                if isinstance(event, TurnCompleted):
                    return
        finally:
            turn.stop()
            await uninterrupted(running)

    async def cancel(self) -> None:
        if self._host.turn and self._running:
            self._host.turn.stop()
            await settled(self._running, None)

    async def close(self) -> None:
        self._closed = True
        await self.cancel()
        await self._disconnect()

    async def _run(self, turn: Turn, prompt: str, images: Sequence[Image]) -> None:
        work = asyncio.create_task(self._converse(prompt, images))
        status: Status = "error"
        error = None
        try:
            await self._watch(turn, work)
            if work.done() and not turn.stopped.done():
                error = _as_agent_error(work.exception())
                status = "error" if error else "completed"
            else:
                error = turn.stopped.result()
                status = "error" if error else "cancelled"
                await self._interrupt(work)
        finally:
            self._host.turn = None
            for event in turn.closing_events(status, error):
                self._host.events.put_nowait(event)

    async def _watch(self, turn: Turn, work: asyncio.Task[None]) -> None:
        """Return when the work is done or the turn has been stopped, by a timeout for instance."""
        idle, total = self._options.idle_timeout, self._options.timeout
        while not (work.done() or turn.stopped.done()):
            now = time.monotonic()
            idle_left = idle if turn.waiting else turn.last_heard + idle - now
            total_left = turn.started + total - now
            if total_left <= 0:
                turn.stop(out_of_time(total))
            elif idle_left <= 0:
                cause = f"The agent was silent for {idle:g} s."
                turn.stop(AgentError(cause, "Check the network, then try again.", code="idle-timeout"))
            else:
                await first_of(work, turn.stopped, within=min(idle_left, total_left))

    async def _converse(self, prompt: str, images: Sequence[Image]) -> None:
        if self._connection is None or not self._connection.alive:
            if self._connection:
                await self._disconnect()
            starting, self._starting = self._starting, None
            await (starting or self._start())
        assert self._connection
        self._starting, self._has_history = None, True
        await self._connection.turn(prompt, images)

    async def _start(self) -> Connection:
        resume = self.id if self._has_history else None
        try:
            connection = await self._resources.enter_async_context(self._connect(self._host, resume))
        except SessionLostError:
            if resume is None:
                raise
            connection = await self._resources.enter_async_context(self._connect(self._host, None))
            self._host.notice(
                "session-lost",
                f"Session {resume} is gone or damaged, so a new one has started without its history.",
            )
        self._connection = connection
        return connection

    async def _interrupt(self, work: asyncio.Task[None]) -> None:
        """Politely first. An agent that does not stop is ended, and the next turn resumes its session."""
        if self._connection:
            with contextlib.suppress(Exception):
                async with asyncio.timeout(_INTERRUPT_GRACE):
                    await self._connection.interrupt()
                    await settled(work, None)
        obeyed = work.done()
        await abandon(work)
        if not obeyed:
            await self._disconnect()

    async def _disconnect(self) -> None:
        starting, self._starting = self._starting, None
        if starting:
            await abandon(starting)
        self._connection = None
        await self._resources.aclose()


def out_of_time(seconds: float) -> AgentError:
    return AgentError(f"The agent did not finish in {seconds:g} s.", "Raise the timeout.", code="timeout")


def _as_agent_error(error: BaseException | None) -> AgentError | None:
    if error is None or isinstance(error, AgentError):
        return error
    if isinstance(error, LongreinError):
        return AgentError(error.cause, error.remedy, code=error.code)
    return AgentError(f"The agent's adapter failed: {error!r}.", "Please report this.", code="internal")

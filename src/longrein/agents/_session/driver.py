"""The driver that all agents share: timeouts, cancelling, recovery, and exactly one end to each turn."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from longrein._core.concurrency import abandon, first_of, settled, uninterrupted
from longrein._core.disk.state import refuse_newer
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import from_longrein, well_formed
from longrein._core.values import Event
from longrein.agents._model.contract import AgentError, Image, Session, SessionLostError, SessionOptions
from longrein.agents._model.events import Status, TurnCompleted
from longrein.agents._model.failures import seconds_to_reset
from longrein.agents._model.options import LaunchOptions
from longrein.agents._oneshot.messages import flatten_messages
from longrein.agents._session.host import SessionHost
from longrein.agents._session.ledger import LedgerEntry
from longrein.agents._session.turn import Turn

if TYPE_CHECKING:
    from longrein.agents._diversion.task_shell import TaskShell

_INTERRUPT_GRACE = 2.0


class Connection(Protocol):
    """One running agent, past its handshake. It reports to the `Host` that it was given."""

    @property
    def alive(self) -> bool:
        """Once False, the next turn connects again."""

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        """Return when the agent has finished, or raise `AgentError`."""

    async def interrupt(self) -> None:
        """Ask the agent to make `turn` end soon."""


Connect = Callable[[SessionHost, str | None], AbstractAsyncContextManager[Connection]]
"""Starts an agent, resuming the session if an id is given. Raises `SessionLostError` if that is gone."""


@contextlib.asynccontextmanager
async def open_session(
    agent: str, connect: Connect, options: SessionOptions, *, bound_to_folder: bool = False
) -> AsyncIterator[Session]:
    """`bound_to_folder` resumes a session in the folder of the project where it began."""
    options = LaunchOptions.of(options)
    refuse_newer(options.state)
    if options.session_id:
        entry = LedgerEntry(options.state, agent, options.session_id)
        entry.check_version()
        if bound_to_folder and (began := entry.folder) and began.is_dir():
            if not began.is_relative_to(options.project):  # OpenCode would work there all the same.
                raise UsageError(
                    f"Session {options.session_id} belongs to {began}.", "Continue it from there."
                )
            options = replace(options, cwd=began)
    session = LiveSession(connect, SessionHost(agent, options))
    try:
        yield session
    finally:
        await uninterrupted(session.close())


class LiveSession:
    def __init__(self, connect: Connect, host: SessionHost) -> None:
        self._connect = connect
        self._options = host.options
        self._host = host
        self._has_history = host.session_id is not None
        self._replay = ""
        self._closed = False
        self._resources = AsyncExitStack()
        self._connection: Connection | None = None
        self._starting: asyncio.Task[Connection] | None = asyncio.create_task(self._start())
        self._running: asyncio.Task[None] | None = None
        self.failure: AgentError | None = None
        """That of the last turn."""
        self.limit_resets_at: float | None = None
        """If that is a rate limit, and the agent said when."""

    @property
    def id(self) -> str | None:
        return self._host.session_id

    async def send(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        if self._closed:
            raise UsageError("This session is closed.", "Open another, and give it the session's id.")
        if self._host.turn:
            await asyncio.sleep(0.01)  # After a `break`, Python closes the last turn's iterator about now.
        if self._host.turn and self._host.turn.stopped.done():
            await self.cancel()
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

    def lend_shell(self, shell: "TaskShell | None") -> None:
        """A session that is kept warm outlasts the task whose shell it has."""
        self._host.commands.shell = shell

    async def steer(self, text: str) -> bool:
        """Add to the running turn. False if this agent cannot take that, or not now."""
        steer, turn = getattr(self._connection, "steer", None), self._host.turn
        with contextlib.suppress(AgentError):
            return bool(steer and turn and not turn.stopped.done() and await steer(well_formed(text)))
        return False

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
                error = _as_agent_error(asyncio.CancelledError() if work.cancelled() else work.exception())
                status = "error" if error else "completed"
            else:
                error = turn.stopped.result()
                status = "error" if error else "cancelled"
                await self._interrupt(work)
        finally:
            await self._host.commands.end_turn()
            self._host.turn, self.failure = None, error
            self.limit_resets_at = _reset_of(error, turn)
            for event in turn.closing_events(status, error):
                self._host.events.put_nowait(event)
            self._record(prompt, turn, error)

    def _record(self, prompt: str, turn: Turn, error: AgentError | None) -> None:
        host = self._host
        if error:
            host.log(f"turn failed ({error.code}): {error}")
        if self.id and self._has_history:
            said = [{"role": "user", "content": prompt}, {"role": "assistant", "content": turn.text}]
            entry = LedgerEntry(self._options.state, host.agent, self.id)
            if not entry.record(self._options.folder, *([] if host.resumable else said)):
                host.log(f"cannot record session {self.id}")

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
        replay, self._replay = self._replay, ""
        await self._connection.turn(replay + prompt, images)
        while (turn := self._host.turn) and turn.unsaid and not turn.stopped.done():
            reasons, turn.unsaid = turn.unsaid, []
            turn.end_message()
            await self._connection.turn("\n\n".join(reasons), ())

    async def _start(self) -> Connection:
        host = self._host
        resume, lost = self.id if self._has_history else None, False
        try:
            connection = await self._resources.enter_async_context(self._connect(host, resume))
        except SessionLostError:
            if resume is None:
                raise
            connection, lost = await self._resources.enter_async_context(self._connect(host, None)), True
        if resume and not host.resumable:
            history = LedgerEntry(self._options.state, host.agent, resume).history
            self._replay = (
                from_longrein("Our conversation so far:\n\n" + flatten_messages(history)) if history else ""
            )
            lost = not history
        if lost:
            message = f"Session {resume} is gone or damaged, so a new one has started without its history."
            host.notice("session-lost", message)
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


def _reset_of(error: AgentError | None, turn: Turn) -> float | None:
    if error is None or error.code != "rate-limit":
        return None
    seconds = seconds_to_reset(getattr(error, "detail", "") or error.cause)
    return turn.limit_resets_at or (seconds and time.time() + seconds)


def _as_agent_error(error: BaseException | None) -> AgentError | None:
    if error is None or isinstance(error, AgentError):
        return error
    if isinstance(error, LongreinError):
        return AgentError(error.cause, error.remedy, code=error.code)
    return AgentError(f"The agent's adapter failed: {error!r}.", "Please report this.", code="internal")

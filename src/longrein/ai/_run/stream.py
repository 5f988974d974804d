"""A run's events as they happen, for Python or as server-sent events."""

import asyncio
import json
import logging
import time
import traceback
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, MutableMapping
from contextlib import aclosing
from typing import Any, Generic, Self, TypeVar

from longrein._core.concurrency import abandon, first_of, settled
from longrein.ai._model.errors import AiError
from longrein.ai._model.events import RunEvent, TextDelta
from longrein.ai._model.reply import Reply
from longrein.ai._run.loop import ModelRun, aborted, failure_event

_Output = TypeVar("_Output")
_AsgiMessage = MutableMapping[str, Any]

SSE_HEADERS = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    "x-accel-buffering": "no",
}
"""The headers of a response whose body is `Stream.sse()`."""
_HEARTBEAT = 1.0  # Some servers notice that a client has left only when they write to it.
_BURST = (
    0.002  # Text that comes this soon after the last is handed over together: waking the reader is costly.
)

_log = logging.getLogger("longrein.ai")


class Stream(Generic[_Output]):
    """A run's events, from `Assistant.stream`.

    The run starts when the stream is first used. Leaving its block aborts one that has not ended.

    A failure ends the events with `run.failed`, and `final_response` raises it.
    """

    def __init__(self, _run: ModelRun, /) -> None:
        self._run = _run
        self._running: asyncio.Task[Reply[_Output]] | None = None
        self._events: deque[RunEvent] = deque()
        self._arrival: asyncio.Future[None] | None = None
        self._text_handed_over_at = 0.0
        self._end_of_burst: asyncio.TimerHandle | None = None
        self._begun = False
        self._finished = False
        self._entered = False

    async def __aenter__(self) -> Self:
        self._entered = True
        self._start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        if not (running := self._start()).done():
            await abandon(running)

    async def __aiter__(self) -> AsyncIterator[RunEvent]:
        running = self._start()
        try:
            while self._events or self._will_have_more(running):
                if not self._events:
                    await self._next_arrival(running)
                while self._events:
                    yield self._events.popleft()
            self._raise_failed_assertion()
        finally:
            if not self._entered:
                running.cancel()

    async def final_response(self) -> Reply[_Output]:
        """Waits for the run's end. Raises its failure, an `AiError`."""
        running = self._start()
        try:
            await settled(running, None)
        except asyncio.CancelledError:
            running.cancel()
            raise
        if running.cancelled():
            raise aborted()
        return running.result()

    def abort(self) -> None:
        """Ends the run and its request. The last event is then `run.failed`."""
        self._start().cancel()

    async def sse(self) -> AsyncGenerator[bytes, None]:
        """A response's body: a frame for each event. Send it with `ai.SSE_HEADERS`."""
        running = self._start()
        async with self:
            while self._events or self._will_have_more(running):
                if self._events:
                    yield b"".join([_frame(self._events.popleft()) for _ in range(len(self._events))])
                elif not await settled(self._next_arrival(running), _HEARTBEAT):
                    yield b": waiting\n\n"
            self._raise_failed_assertion()

    async def __call__(
        self,
        scope: _AsgiMessage,
        receive: Callable[[], Awaitable[_AsgiMessage]],
        send: Callable[[_AsgiMessage], Awaitable[None]],
    ) -> None:
        """The same as a whole ASGI response."""

        async def respond() -> None:
            headers = [(name.encode(), value.encode()) for name, value in SSE_HEADERS.items()]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            async with aclosing(self.sse()) as frames:
                async for frame in frames:
                    await send({"type": "http.response.body", "body": frame, "more_body": True})
            await send({"type": "http.response.body", "body": b""})

        async def client_left() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        tasks = asyncio.create_task(respond()), asyncio.create_task(client_left())
        try:
            await first_of(*tasks)
        finally:
            await abandon(*tasks)
        if not tasks[0].cancelled() and not isinstance(tasks[0].exception(), OSError):
            tasks[0].result()

    def _start(self) -> asyncio.Task[Reply[_Output]]:
        if self._running is None:
            self._running = asyncio.create_task(self._run.execute(self._put))
            self._running.add_done_callback(self._finish)
        return self._running

    def _will_have_more(self, running: asyncio.Task[Reply[_Output]]) -> bool:
        if not running.done():
            return True
        self._finish(running)  # Its callback may be yet to come.
        return bool(self._events)

    def _raise_failed_assertion(self) -> None:
        """A fake's complaint of a stray request must not pass for one more failed run."""
        running = self._start()
        if not running.cancelled() and isinstance(error := running.exception(), AssertionError):
            raise error

    def _next_arrival(self, running: asyncio.Task[Reply[_Output]]) -> asyncio.Future[None]:
        if self._arrival is None or self._arrival.done():
            self._arrival = asyncio.Future(loop=running.get_loop())
        return self._arrival

    def _put(self, event: RunEvent) -> None:
        self._begun = True
        self._events.append(event)
        if not self._arrival:
            return
        if type(event) is not TextDelta:
            self._wake()
        elif self._end_of_burst is None:
            if time.monotonic() - self._text_handed_over_at >= _BURST:
                self._hand_over_text()
            else:
                self._end_of_burst = self._arrival.get_loop().call_later(_BURST, self._hand_over_text)

    def _hand_over_text(self) -> None:
        self._text_handed_over_at = time.monotonic()
        self._wake()

    def _finish(self, running: asyncio.Task[Reply[_Output]]) -> None:
        if self._finished:
            return
        self._finished = True
        if not running.cancelled():
            # An event tells of our errors. The text of the application's own may quote a prompt.
            if not isinstance(error := running.exception(), AiError | None):
                frames = traceback.extract_tb(error.__traceback__)
                places = "".join(f"\n  {at.filename}:{at.lineno} in {at.name}" for at in frames)
                _log.error("The application raised %s in a streamed run.%s", type(error).__name__, places)
        elif not self._begun:
            self._put(failure_event(self._run.id, aborted()))
        self._wake()

    def _wake(self) -> None:
        if self._end_of_burst:
            self._end_of_burst.cancel()
            self._end_of_burst = None
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)
        self._arrival = None


def _frame(event: RunEvent) -> bytes:
    """All in ASCII, so that no reader can take U+2028 or its like for the end of a line."""
    return f"event: {event.type}\ndata: {json.dumps(event.to_dict(), default=str)}\n\n".encode()

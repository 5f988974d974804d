"""Tasks from Python."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Unpack

from longrein._core.concurrency import abandon, block_on, settled
from longrein._core.disk.state import state_folder
from longrein._core.values import Event
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import TaskOptions, TaskRequest, make_request
from longrein._tasks.tasks import Tasks


class Task:
    """A running task, from `start`. Iterate over it for its events; none is lost by starting late."""

    def __init__(self, _request: TaskRequest) -> None:
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._begun: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._running = asyncio.create_task(Tasks(state_folder()).run(_request, self._emit))
        self._running.add_done_callback(lambda _: self._emit(None))

    async def __aiter__(self) -> AsyncIterator[Event]:
        while (event := await self._events.get()) is not None:
            yield event
        self._events.put_nowait(None)  # For the next reader.
        self._running.result()

    async def report(self) -> Report:
        """Wait for the end."""
        await settled(self._running, None)
        return self._running.result()

    async def cancel(self) -> None:
        """Stop the agent or the checks. The changes so far stay, and the report lists them."""
        await abandon(self._running)

    def _emit(self, event: Event | None) -> None:
        self._events.put_nowait(event)
        if not self._begun.done():
            self._begun.set_result(None)


@contextlib.asynccontextmanager
async def start(prompt: str, **options: Unpack[TaskOptions]) -> AsyncIterator[Task]:
    """Start a task. Leaving the block cancels it if it has not ended."""
    task = Task(make_request(prompt, **options))
    try:
        await task._begun
        if task._running.done():
            task._running.result()  # Bad input raises here.
        yield task
    finally:
        await task.cancel()


def run(
    prompt: str, *, on_event: Callable[[Event], None] | None = None, **options: Unpack[TaskOptions]
) -> Report:
    """Run a task to its end. Bad input raises `UsageError`; every other outcome is in the report."""

    async def follow() -> Report:
        async with start(prompt, **options) as task:
            async for event in task:
                if on_event:
                    on_event(event)
            return await task.report()

    return block_on(follow())

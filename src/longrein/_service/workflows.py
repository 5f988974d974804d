"""The only module that knows DBOS: each job is a workflow of one step, which it runs until that has ended."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from longrein._core.concurrency import abandon, settled, uninterrupted
from longrein._service.database import sqlite_url

# By default this follows the source, and an upgrade would strand what runs. Raise it if the steps change.
_VERSION = "1"
_QUEUE = "tasks"
_POLL = 2.0  # What this process enqueues starts at once.
_RETRY = 2.0

_log = logging.getLogger("longrein")


class Workflows:
    def __init__(self, run: Callable[[str], Awaitable[None]]) -> None:
        self._run = run
        self._running: set[asyncio.Task[None]] = set()
        self._closing = False

        @DBOS.step(name="run")
        async def step(job_id: str) -> None:
            await self._step(job_id)

        @DBOS.workflow(name="task", max_recovery_attempts=None)
        async def task(job_id: str) -> None:
            await step(job_id)

        self._task = task

    def wake(self) -> None:
        """Look for waiting workflows now."""
        DBOS.wake_queue(_QUEUE)

    async def enqueue(self, job_id: str) -> None:
        """The same id twice runs once."""
        with SetWorkflowID(job_id):
            await DBOS.enqueue_workflow_async(_QUEUE, self._task, job_id)
        DBOS.wake_queue(_QUEUE)

    async def forget(self, job_ids: Sequence[str]) -> None:
        for start in range(0, len(job_ids), 500):
            await DBOS.delete_workflows_async(list(job_ids[start : start + 500]))

    async def interrupt(self) -> None:
        self._closing = True
        await abandon(*self._running)

    async def _step(self, job_id: str) -> None:
        while not self._closing:
            # Outside DBOS's context, which would otherwise live on in a warm session.
            work = asyncio.create_task(self._work(job_id), context=contextvars.Context())
            self._running.add(work)
            work.add_done_callback(self._running.discard)
            await settled(work, None)
            if not work.cancelled():
                if work.exception() is None:
                    return
                _log.error("Task %s will be tried again: %s", job_id, work.exception())
                await asyncio.sleep(_RETRY)
        await asyncio.Future()  # Returning would record the step as done.

    async def _work(self, job_id: str) -> None:
        await self._run(job_id)


@contextlib.asynccontextmanager
async def open_workflows(
    state: Path, run: Callable[[str], Awaitable[None]], *, at_once: int
) -> AsyncIterator[Workflows]:
    """Those that were cut off start again. The caller must be the only one with this state."""
    DBOS(
        config={
            "name": "longrein",
            "system_database_url": sqlite_url(state / "workflows.db").render_as_string(),
            "application_version": _VERSION,
            "executor_id": "daemon",
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "ERROR",
            "notification_listener_polling_interval_sec": 0.25,  # Stopping waits for its sleep to end.
            "scheduler_polling_interval_sec": 3600,
        }
    )
    workflows = Workflows(run)
    try:
        DBOS.launch()
        await DBOS.register_queue_async(
            _QUEUE, worker_concurrency=at_once, polling_interval_sec=_POLL, on_conflict="always_update"
        )
        yield workflows
    finally:
        await uninterrupted(workflows.interrupt())
        DBOS.destroy()

"""The only module that knows DBOS: each job is a workflow of one step, which it runs until that has ended."""

import asyncio
import contextlib
import contextvars
import logging
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from sqlalchemy.exc import SQLAlchemyError

from longrein._core.concurrency import abandon, settled, uninterrupted
from longrein._service.database import sqlite_url, unusable_database

# By default this follows the source, and an upgrade would strand what runs. Raise it if the steps change.
_VERSION = "1"
_QUEUE = "tasks"
_POLL = 2.0  # What this process enqueues starts at once.
_SHARED_POLL = 1.0
_RETRY = 2.0

_log = logging.getLogger("longrein")


@dataclass(frozen=True, kw_only=True)
class Shared:
    """A worker's place on a database that others use too."""

    url: str = field(repr=False)
    executor: str
    queues: Sequence[str]


class Workflows:
    def __init__(self, run: Callable[[str], Awaitable[None]]) -> None:
        self._run = run
        self._running: dict[str, asyncio.Task[None]] = {}
        self._closing = False

        @DBOS.step(name="run")
        async def step(job_id: str) -> None:
            await self._step(job_id)

        @DBOS.workflow(name="task", max_recovery_attempts=None)
        async def task(job_id: str) -> None:
            await step(job_id)

        self._task = task

    def is_running(self, job_id: str) -> bool:
        return job_id in self._running

    def wake(self, queue: str = _QUEUE) -> None:
        """Look for waiting workflows now."""
        DBOS.wake_queue(queue)

    async def executors_with_work(self) -> set[str]:
        found = await DBOS.list_workflows_async(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in found if workflow.executor_id}

    async def take_over(self, executor: str) -> None:
        """Its workflows go back into their queues. It must be dead, or they would run twice."""
        await DBOS.recover_workflows_async([executor])

    async def enqueue(self, job_id: str, queue: str = _QUEUE) -> None:
        """The same id twice runs once."""
        with SetWorkflowID(job_id):
            await DBOS.enqueue_workflow_async(queue, self._task, job_id)
        DBOS.wake_queue(queue)

    async def forget(self, job_ids: Sequence[str]) -> None:
        for start in range(0, len(job_ids), 500):
            await DBOS.delete_workflows_async(list(job_ids[start : start + 500]))

    async def interrupt(self) -> None:
        self._closing = True
        await abandon(*self._running.values())

    async def _step(self, job_id: str) -> None:
        while not self._closing:
            # Outside DBOS's context, which would otherwise live on in a warm session.
            work = asyncio.create_task(self._work(job_id), context=contextvars.Context())
            self._running[job_id] = work
            work.add_done_callback(lambda _: self._running.pop(job_id, None))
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
    state: Path, run: Callable[[str], Awaitable[None]], *, at_once: int, shared: Shared | None = None
) -> AsyncIterator[Workflows]:
    """Those that were cut off start again. The caller must be the only one with this state, or executor."""
    file = state / "workflows.db"
    DBOS(
        config={
            "name": "longrein",
            "system_database_url": shared.url if shared else sqlite_url(file).render_as_string(),
            "application_version": _VERSION,
            "executor_id": shared.executor if shared else "daemon",
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "ERROR",
            "notification_listener_polling_interval_sec": 0.25,  # Stopping waits for its sleep to end.
            "scheduler_polling_interval_sec": 3600,
        }
    )
    workflows = Workflows(run)
    try:
        await _launch(file, at_once, shared)
        yield workflows
    finally:
        await uninterrupted(workflows.interrupt())
        DBOS.destroy()
        # DBOS took the loop's over and has shut it down, while the rest of the daemon has yet to stop.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


async def _launch(file: Path, at_once: int, shared: Shared | None) -> None:
    logging.getLogger("dbos").disabled = True  # It would log the error below, with a traceback.
    try:
        queues, poll = (shared.queues, _SHARED_POLL) if shared else ([_QUEUE], _POLL)
        DBOS.listen_queues(queues)
        DBOS.launch()
        for queue in queues:
            await DBOS.register_queue_async(
                queue, worker_concurrency=at_once, polling_interval_sec=poll, on_conflict="always_update"
            )
    except (SQLAlchemyError, sqlite3.Error) as error:
        raise unusable_database(file, error, loses="nothing") from None
    finally:
        logging.getLogger("dbos").disabled = False

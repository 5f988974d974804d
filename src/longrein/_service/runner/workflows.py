"""The only module that knows DBOS: each job is a workflow of one step, which it runs until that has ended.

DBOS stores nothing of a job but its id, as JSON, and the names below. They must stay as they are, or the
workflows of an earlier longrein would never be recovered. Its own default version is a hash of the code.
"""

import asyncio
import contextlib
import contextvars
import itertools
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from longrein._core.concurrency import abandon, settled, uninterrupted
from longrein._service.queue.database import sqlite_url, unusable_database, unusable_shared_database

_APPLICATION, _VERSION, _WORKFLOW, _STEP = "longrein", "1", "task", "run"
_SCHEMA = "longrein_workflows"  # The default may hold another application's, which we would take over.
_LOCAL_EXECUTOR, _LOCAL_QUEUE, _QUEUE_OF_AGENT, _QUEUE_OF_ANY = (
    "daemon",
    "tasks",
    "tasks for {}",
    "tasks for any agent",
)

_POLL = 2.0  # What this process enqueues starts at once.
_SHARED_POLL = 1.0
_RETRY = 2.0
_CHECK_EVERY = 30.0

_log = logging.getLogger("longrein")


@dataclass(frozen=True, kw_only=True)
class Shared:
    """A worker's place on a database that others use too."""

    url: str = field(repr=False)
    executor: str
    agents: Sequence[str]


class Workflows:
    def __init__(
        self, run: Callable[[str], Coroutine[None, None, None]], at_once: int, shared: Shared | None
    ) -> None:
        self._run = run
        self._at_once = at_once
        self._queues: dict[str | None, str] = {}
        """A worker's, by agent. The daemon has one for all."""
        if shared:
            self._queues = {agent: _QUEUE_OF_AGENT.format(agent) for agent in shared.agents}
            self._queues[None] = _QUEUE_OF_ANY
        self._checked_at: dict[str, float] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._closing = False

        @DBOS.step(name=_STEP)
        async def step(job_id: str) -> None:
            await self._step(job_id)

        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
        async def workflow(job_id: str) -> None:
            await step(job_id)

        self._workflow = workflow

    async def launch(self) -> None:
        queues = [*self._queues.values()] or [_LOCAL_QUEUE]
        DBOS.listen_queues(queues)
        DBOS.launch()
        for queue in queues:
            await DBOS.register_queue_async(
                queue,
                worker_concurrency=self._at_once,
                polling_interval_sec=_SHARED_POLL if self._queues else _POLL,
                on_conflict="always_update",
            )

    async def start(self, agents: Mapping[str, str | None]) -> bool:
        """See that these jobs, given by id with their agents, run. True if one waits and has a place here.

        Every worker does this, as often as it likes: a job runs once.
        """
        ours = {
            job_id: queue
            for job_id, agent in agents.items()
            if (queue := self._queues.get(agent) if self._queues else _LOCAL_QUEUE)
        }
        self._checked_at = {
            job_id: at for job_id, at in self._checked_at.items() if time.monotonic() - at < _CHECK_EVERY
        }
        for job_id, queue in ours.items():
            if job_id not in self._checked_at and job_id not in self._running:
                await self._enqueue(job_id, queue)
                self._checked_at[job_id] = time.monotonic()
        running = Counter(queue for job_id, queue in ours.items() if job_id in self._running)
        with_room = [
            q for q, count in Counter(ours.values()).items() if running[q] < min(count, self._at_once)
        ]
        for queue in with_room:
            DBOS.wake_queue(queue)
        return bool(with_room)

    async def executors_with_work(self) -> set[str]:
        found = await DBOS.list_workflows_async(status="PENDING", load_input=False, load_output=False)
        return {workflow.executor_id for workflow in found if workflow.executor_id}

    async def take_over(self, executor: str) -> None:
        """Its workflows go back into their queues. It must be dead, or they would run twice."""
        await DBOS.recover_workflows_async([executor])

    async def forget(self, job_ids: Sequence[str]) -> None:
        for start in range(0, len(job_ids), 100):
            prefixes = [f"{job_id}/" for job_id in job_ids[start : start + 100]]
            found = await DBOS.list_workflows_async(
                workflow_id_prefix=prefixes, load_input=False, load_output=False
            )
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in found])

    async def interrupt(self) -> None:
        self._closing = True
        await abandon(*self._running.values())

    async def _enqueue(self, job_id: str, queue: str) -> None:
        """The job's row is the truth. Its workflow can have ended without it, on a full disk or because
        the rows came from a backup, and since DBOS runs no id twice, the next one has the next number.
        """
        for number in itertools.count(1):
            if (found := await DBOS.get_workflow_status_async(f"{job_id}/{number}")) is None:
                with SetWorkflowID(f"{job_id}/{number}"):
                    await DBOS.enqueue_workflow_async(queue, self._workflow, job_id)
            if found is None or found.status not in ("SUCCESS", "ERROR"):
                return

    async def _step(self, job_id: str) -> None:
        while not self._closing:
            # Outside DBOS's context, which would otherwise live on in a warm session.
            work = asyncio.create_task(self._run(job_id), context=contextvars.Context())
            self._running[job_id] = work
            work.add_done_callback(lambda _: self._running.pop(job_id, None))
            await settled(work, None)
            if not work.cancelled():
                if work.exception() is None:
                    return
                _log.error("Task %s will be tried again: %s", job_id, work.exception())
                await asyncio.sleep(_RETRY)
        await asyncio.Future()  # Returning would record the step as done.


@contextlib.asynccontextmanager
async def open_workflows(
    state: Path,
    run: Callable[[str], Coroutine[None, None, None]],
    *,
    at_once: int,
    shared: Shared | None = None,
) -> AsyncIterator[Workflows]:
    """Those that were cut off start again. The caller must be the only one with this state, or executor."""
    file = state / "workflows.db"
    DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": shared.url if shared else sqlite_url(file).render_as_string(),
            "dbos_system_schema": _SCHEMA,
            "application_version": _VERSION,
            "executor_id": shared.executor if shared else _LOCAL_EXECUTOR,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "ERROR",
            "notification_listener_polling_interval_sec": 0.25,  # Stopping waits for its sleep to end.
            "scheduler_polling_interval_sec": 3600,
        }
    )
    workflows = Workflows(run, at_once, shared)
    try:
        await _launch(workflows, None if shared else file)
        yield workflows
    finally:
        await uninterrupted(workflows.interrupt())
        DBOS.destroy()
        # DBOS took the loop's over and has shut it down, while the rest of the daemon has yet to stop.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


async def _launch(workflows: Workflows, file: Path | None) -> None:
    logging.getLogger("dbos").disabled = True  # It would log the error below, with a traceback.
    try:
        await workflows.launch()
    except (SQLAlchemyError, sqlite3.Error, dbos_errors.DBOSException) as error:
        raise (
            unusable_database(file, error, loses="nothing") if file else unusable_shared_database(error)
        ) from None
    finally:
        logging.getLogger("dbos").disabled = False

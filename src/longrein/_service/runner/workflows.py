"""The only module that knows DBOS. A job is a workflow, and each stage of the loop is one of its steps.

DBOS stores a job's id and its checkpoints, as JSON, under the names below. They must stay as they are, or the
workflows of an earlier longrein would never be recovered. Its own default version is a hash of the code.
"""

import asyncio
import contextlib
import itertools
import logging
import sqlite3
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from longrein._core.concurrency import abandon, uninterrupted
from longrein._core.serialization import from_json, to_json
from longrein._service.queue.database import sqlite_url, unusable_database, unusable_shared_database
from longrein._service.runner.relay import RunJob, StageRelay
from longrein._tasks.model.checkpoint import Checkpoint
from longrein._tasks.model.standing import Ticket

_APPLICATION, _VERSION, _WORKFLOW = "longrein", "2", "task"
_SCHEMA = "longrein_workflows"  # The default may hold another application's, which we would take over.
_LOCAL_EXECUTOR, _LOCAL_QUEUE = "daemon", "conversations"
_QUEUE_OF_AGENT, _QUEUE_OF_ANY = "conversations with {}", "conversations with any agent"

_POLL = 2.0  # What this process enqueues starts at once.
_SHARED_POLL = 1.0
_RETRY = 2.0
_CHECK_EVERY = 30.0

_log, _dbos_log = logging.getLogger("longrein"), logging.getLogger("dbos")


@dataclass(frozen=True, kw_only=True)
class Shared:
    """A worker's place on a database that others use too."""

    url: str = field(repr=False)
    executor: str
    agents: Sequence[str]


_Stored = dict[str, Any] | None
"""A checkpoint."""


class Workflows:
    def __init__(self, run: RunJob, at_once: int, shared: Shared | None) -> None:
        self._run = run
        self._at_once = at_once
        self._queues: dict[str | None, str] = {}
        """A worker's, by agent. The daemon has one for all."""
        if shared:
            self._queues = {agent: _QUEUE_OF_AGENT.format(agent) for agent in shared.agents}
            self._queues[None] = _QUEUE_OF_ANY
        self._queue_names = [*self._queues.values()] or [_LOCAL_QUEUE]
        self._enqueued_at: dict[str, float] = {}
        self._running: dict[str, StageRelay] = {}
        self._closing = False

        @DBOS.step(name="turn")
        async def turn(job_id: str, last: _Stored) -> _Stored:
            return await self._step(job_id, last)

        @DBOS.step(name="verify")
        async def verify(job_id: str, last: _Stored) -> _Stored:
            return await self._step(job_id, last)

        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
        async def workflow(job_id: str) -> None:
            """When it is recovered, the steps that had ended return their checkpoints without running."""
            try:
                reached = await turn(job_id, None)
                while reached:
                    reached = await {"turn": turn, "verify": verify}[reached["stage"]](job_id, reached)
            finally:
                self._let_go(job_id)

        self._workflow = workflow

    async def launch(self) -> None:
        DBOS.listen_queues(self._queue_names)
        DBOS.launch()
        for queue in self._queue_names:
            await DBOS.register_queue_async(
                queue,
                partition_concurrency=1,  # Each conversation is a partition.
                worker_concurrency=self._at_once,
                polling_interval_sec=_SHARED_POLL if self._queues else _POLL,
                on_conflict="always_update",
            )

    async def start(self, line: Sequence[Ticket]) -> bool:
        """See that these jobs are in their queues. True if one could start here, and has not yet.

        Every worker does this, as often as it likes: a job runs once.
        """
        self._enqueued_at = {t.id: self._enqueued_at[t.id] for t in line if t.id in self._enqueued_at}
        conversations: dict[str, list[Ticket]] = {}
        for ticket in line:
            conversations.setdefault(ticket.conversation, []).append(ticket)
        has_room = False
        for queue in self._queue_names:
            its = [tickets for tickets in conversations.values() if self._queue_for(tickets[0]) == queue]
            has_room |= await self._fill(queue, its)
        return has_room

    async def executors_with_work(self) -> set[str]:
        found = await DBOS.list_workflows_async(
            status="PENDING", app_version=_VERSION, load_input=False, load_output=False
        )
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
        await abandon(*(relay.work for relay in self._running.values()))

    def _queue_for(self, ticket: Ticket) -> str | None:
        """None for an agent that this worker lacks."""
        return self._queues.get(ticket.agent) if self._queues else _LOCAL_QUEUE

    async def _fill(self, queue: str, conversations: Sequence[Sequence[Ticket]]) -> bool:
        """DBOS picks among conversations at random, so of those that wait it is given only the oldest."""
        not_here = [tickets for tickets in conversations if tickets[0].id not in self._running]
        places = self._at_once - (len(conversations) - len(not_here))
        begun = [tickets for tickets in conversations if tickets[0].starts]
        waiting = [tickets for tickets in conversations if not tickets[0].starts]
        for tickets in (*begun, *waiting[: max(places, 1)]):
            # DBOS keeps order only within a queue.
            for ticket in itertools.takewhile(lambda each: self._queue_for(each) == queue, tickets):
                await self._enqueue(ticket, queue, is_next=ticket is tickets[0])
        if has_room := bool(not_here) and places > 0:
            DBOS.wake_queue(queue)
        return has_room

    async def _enqueue(self, ticket: Ticket, queue: str, *, is_next: bool) -> None:
        """The job's row is the truth. Its workflow can have ended without it, on a full disk or because the
        rows came from a backup, or be an earlier version's. DBOS runs no id twice, so they are numbered.
        """
        if (at := self._enqueued_at.get(ticket.id)) and not (
            is_next and time.monotonic() - at > _CHECK_EVERY
        ):
            return
        for name in (f"{ticket.id}/{number}" for number in itertools.count(1)):
            if (found := await DBOS.get_workflow_status_async(name)) is None:
                # Its number is its priority, since the clocks of several workers would not give an order.
                place = SetEnqueueOptions(queue_partition_key=ticket.conversation, priority=ticket.number)
                with SetWorkflowID(name), place:
                    await DBOS.enqueue_workflow_async(queue, self._workflow, ticket.id)
            if found is None or (found.app_version == _VERSION and found.status in ("ENQUEUED", "PENDING")):
                break
        self._enqueued_at[ticket.id] = time.monotonic()

    async def _step(self, job_id: str, last: _Stored) -> _Stored:
        """Run the job to its next checkpoint. None once it has its report."""
        while not self._closing:
            if job_id not in self._running:
                resumes = from_json(Checkpoint, last) if last else None
                self._running[job_id] = StageRelay(self._run, job_id, resumes)
            relay = self._running[job_id]
            if checkpoint := await relay.next_checkpoint():
                return dict(to_json(checkpoint))
            del self._running[job_id]
            if not relay.work.cancelled():
                if relay.work.exception() is None:
                    return None
                _log.error("Task %s will be tried again: %s", job_id, relay.work.exception())
                await asyncio.sleep(_RETRY)
        raise asyncio.CancelledError  # Any other end would be recorded as the step's.

    def _let_go(self, job_id: str) -> None:
        """If a checkpoint could not be stored, the job still waits at it. It is started anew."""
        self._enqueued_at.pop(job_id, None)
        if relay := self._running.pop(job_id, None):
            relay.work.cancel()


def _suit_an_older_sqlite(file: Path) -> None:
    """Under another Python, DBOS may have given columns a default that this one's SQLite takes for NULL."""
    if sqlite3.sqlite_version_info >= (3, 42) or not file.exists():
        return
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("PRAGMA writable_schema = ON")  # SQLite's own way to change a default.
        change = "UPDATE sqlite_master SET sql = replace(sql, :new, :old) WHERE instr(sql, :new)"
        database.execute(change, {"new": "unixepoch('subsec')", "old": "strftime('%s','now')"})


@contextlib.asynccontextmanager
async def open_workflows(
    state: Path,
    run: RunJob,
    *,
    at_once: int,
    shared: Shared | None = None,
) -> AsyncIterator[Workflows]:
    """Those that were cut off start again. The caller must be the only one with this state, or executor."""
    file = state / "workflows.db"
    if not shared:
        _suit_an_older_sqlite(file)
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
        # A workflow that is just starting or ending finds the database closed. The next start recovers it.
        _dbos_log.disabled = True
        DBOS.destroy()
        # DBOS took the loop's over and has shut it down, while the rest of the daemon has yet to stop.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


async def _launch(workflows: Workflows, file: Path | None) -> None:
    _dbos_log.disabled = True  # It would log the error below, with a traceback.
    try:
        await workflows.launch()
    except (SQLAlchemyError, sqlite3.Error, dbos_errors.DBOSException) as error:
        raise (
            unusable_database(file, error, loses="nothing") if file else unusable_shared_database(error)
        ) from None
    finally:
        _dbos_log.disabled = False

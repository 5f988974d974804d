"""The table of jobs: those that wait or run, and for a while those that have ended."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from longrein._core.concurrency import Signal
from longrein._core.serialization import from_json, to_json
from longrein._core.text import one_line
from longrein._core.values import Reason
from longrein._service.cluster.remotes import remote_of
from longrein._service.queue.database import Database
from longrein._service.queue.documents import read_job, read_origin, write_job
from longrein._tasks.model.job import Job
from longrein._tasks.model.report import Report
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.model.standing import Standing, Ticket
from longrein._tasks.store import log

_COLUMNS = "id, conversation, session_key, title, origin, status, stop, starts, report, joined"
_IS_OPEN = "status != 'told' AND status != 'done'"  # Spelled so that the index of untold jobs is used.
_LINE = "CASE WHEN status = 'running' THEN 0 ELSE 1 END, number"
_EVENTS = "longrein_events"


class Jobs:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed

    async def add(self, job: Job, *, not_before: float = 0) -> None:
        """The same id twice is one job."""
        if self._database.shared_url and job.remote is None:
            job = replace(job, remote=await remote_of(job.spec.project))
        await self._write(
            "INSERT INTO longrein_tasks (id, conversation, session_key, title, agent, origin, request, "
            "not_before, changed_at) VALUES (:id, :conversation, :key, :title, :agent, :origin, :request, "
            ":not_before, :now) ON CONFLICT (id) DO NOTHING",
            not_before=not_before,
            agent=job.agent,
            id=job.id,
            conversation=job.conversation,
            key=job.session_key,
            title=one_line(job.spec.prompt, 80),
            origin=job.origin and json.dumps(to_json(job.origin)),
            request=write_job(job),
        )

    async def untold(self) -> list[Standing]:
        """Oldest first."""
        return await self._select("status != 'told' ORDER BY number")

    async def in_line(self) -> list[Ticket]:
        """Of the open jobs that are due, oldest first, but for one that has begun."""
        columns = "id, number, conversation, agent, starts"
        query = (
            f"SELECT {columns} FROM longrein_tasks WHERE {_IS_OPEN} AND not_before <= :now ORDER BY {_LINE}"
        )
        return [Ticket(**row) for row in await self._database.rows(query, now=time.time())]

    async def behind(self, job: Job) -> list[tuple[Job, float]]:
        """Those that wait for it and have not joined it, each with when it came."""
        query = (
            "SELECT request, changed_at FROM longrein_tasks WHERE conversation = :c AND status = 'queued' "
            "AND joined IS NULL AND not_before <= :now ORDER BY number"
        )
        rows = await self._database.rows(query, c=job.conversation, now=time.time())
        return [(read_job(row["request"]), row["changed_at"]) for row in rows]

    async def join(self, job_id: str, running: str) -> None:
        await self._write(
            "UPDATE longrein_tasks SET joined = :running, changed_at = :now WHERE id = :id",
            id=job_id,
            running=running,
        )

    async def settle_joined(self, report: Report, *, were_heard: bool) -> None:
        """Those that joined its job end with it, or else are tasks of their own after all."""
        waiting = "WHERE joined = :id AND status = 'queued'"
        if not were_heard:
            await self._database.rows(f"UPDATE longrein_tasks SET joined = NULL {waiting}", id=report.id)
        notice = Reason(code="joined", message=f"Its message went to the running task {report.id}.")
        for row in await self._database.rows(f"SELECT request FROM longrein_tasks {waiting}", id=report.id):
            ending = replace(read_job(row["request"]).ending(report.status, report.error), notices=(notice,))
            await self.finish(ending, only_if="queued")

    async def open_in(self, conversation: str) -> list[Standing]:
        return await self._select(f"{_IS_OPEN} AND conversation = :c ORDER BY {_LINE}", c=conversation)

    async def latest_in(self, conversation: str, limit: int) -> list[Standing]:
        return await self._select("conversation = :c ORDER BY number DESC LIMIT :n", c=conversation, n=limit)

    async def standing(self, job_id: str) -> Standing | None:
        return next(iter(await self._select("id = :id", id=job_id)), None)

    async def spec(self, job_id: str) -> TaskSpec | None:
        rows = await self._database.rows("SELECT request FROM longrein_tasks WHERE id = :id", id=job_id)
        return next((read_job(row["request"]).spec for row in rows if row["request"]), None)

    async def reports(self, id_start: str, limit: int) -> list[Report]:
        """Newest first. An open job's has only its prompt, project and status, and since when it has that."""
        query = (
            "SELECT status, report, changed_at, CASE WHEN report IS NULL THEN request END AS request "
            "FROM longrein_tasks WHERE substr(id, 1, :n) = :id ORDER BY number DESC LIMIT :most"
        )
        return [
            from_json(Report, json.loads(row["report"]))
            if row["report"]
            else read_job(row["request"]).ending(row["status"], since=row["changed_at"])
            for row in await self._database.rows(query, n=len(id_start), id=id_start, most=limit)
        ]

    async def before(self, job: Job, limit: int) -> list[Report]:
        """Of the jobs that ended in its session, oldest first."""
        where = (
            "conversation = :c AND session_key = :key AND report IS NOT NULL ORDER BY number DESC LIMIT :n"
        )
        found = await self._select(where, c=job.conversation, key=job.session_key, n=limit)
        return [standing.report for standing in reversed(found) if standing.report]

    async def events(self, job_id: str, after: int) -> list[log.LoggedEvent]:
        """Those that workers have shared. The daemon's own tasks have theirs beside their records."""
        rows = await self._database.rows(log.READ.format(events=_EVENTS), task=job_id, after=after)
        return [*map(log.LoggedEvent.of, rows)]

    async def share(self, events: Sequence[log.LoggedEvent]) -> None:
        """Some of one job's. They are numbered anew, since another worker may have begun it."""
        rows = [log.row_for(event.task, event.at, event.type, event.data) for event in events]
        await self._database.for_each(log.APPEND.format(events=_EVENTS), rows)
        await self._database.rows(log.TRIM.format(events=_EVENTS), task=events[0].task, kept=log.EVENTS_KEPT)

    async def take_from(self, job_id: str, owner: int) -> int | None:
        """Note whose processes work on it now, and return whose did before."""
        earlier = await self._database.rows("SELECT owner FROM longrein_tasks WHERE id = :id", id=job_id)
        await self._database.rows("UPDATE longrein_tasks SET owner = :o WHERE id = :id", id=job_id, o=owner)
        return next((row["owner"] for row in earlier), None)

    async def begin(self, job_id: str) -> tuple[Job, Standing] | None:
        """None if it has ended, or if an earlier one of its conversation has not."""
        await self._database.check_version()
        rows = await self._write(
            "UPDATE longrein_tasks SET status = 'running', starts = starts + 1, changed_at = :now "
            f"WHERE id = :id AND number = (SELECT number FROM longrein_tasks AS other WHERE {_IS_OPEN} "
            f"AND other.conversation = longrein_tasks.conversation AND not_before <= :now "
            f"ORDER BY {_LINE} LIMIT 1) "
            f"AND status IN ('queued', 'running') RETURNING request, {_COLUMNS}",
            id=job_id,
        )
        return next(((read_job(r["request"], read_origin(r["origin"])), _standing(r)) for r in rows), None)

    async def finish(self, report: Report, *, only_if: str = "running") -> None:
        await self._write(
            "UPDATE longrein_tasks SET status = CASE WHEN origin IS NULL THEN 'told' ELSE 'done' END, "
            "report = :report, changed_at = :now WHERE id = :id AND status = :status",
            id=report.id,
            report=json.dumps(report.to_dict()),
            status=only_if,
        )

    async def stop(self, job_id: str) -> bool:
        """One that runs is only asked to, so that the next does not start before its agent has gone."""
        rows = await self._write(
            "UPDATE longrein_tasks SET stop = 1 WHERE id = :id AND status IN ('queued', 'running') "
            "RETURNING request, status",
            id=job_id,
        )
        if rows and rows[0]["status"] == "queued":
            await self.finish(read_job(rows[0]["request"]).ending("cancelled"), only_if="queued")
        return bool(rows)

    async def mark_told(self, job_id: str) -> None:
        await self._database.rows("UPDATE longrein_tasks SET status = 'told' WHERE id = :id", id=job_id)

    async def prune(self, older_than: float) -> list[str]:
        old, before = (
            "longrein_tasks WHERE status = 'told' AND changed_at < :before",
            time.time() - older_than,
        )
        await self._database.rows(
            f"DELETE FROM {_EVENTS} WHERE task IN (SELECT id FROM {old})", before=before
        )
        return [
            row["id"] for row in await self._database.rows(f"DELETE FROM {old} RETURNING id", before=before)
        ]

    async def _select(self, where: str, **values: object) -> list[Standing]:
        rows = await self._database.rows(f"SELECT {_COLUMNS} FROM longrein_tasks WHERE {where}", **values)
        return [*map(_standing, rows)]

    async def _write(self, statement: str, **values: object) -> list[Mapping[str, Any]]:
        rows = await self._database.rows(statement, **values, now=time.time())
        self._changed.send()
        return list(rows)


def _standing(row: Mapping[str, Any]) -> Standing:
    plain = {**row, "origin": None, "report": json.loads(row["report"] or "null"), "stop": bool(row["stop"])}
    return replace(from_json(Standing, plain), origin=read_origin(row["origin"]))

"""The table of jobs: those that wait or run, and for a while those that have ended."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from longrein._core.concurrency import Signal
from longrein._core.serialization import from_json, to_json
from longrein._core.text import one_line
from longrein._service.cluster.remotes import remote_of
from longrein._service.queue.database import Database
from longrein._service.queue.documents import read_job, read_origin, write_job
from longrein._service.queue.jobs import Job, Standing
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.report import Report

_COLUMNS = "id, conversation, session_key, title, origin, status, stop, starts, progress, report"


class Jobs:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed

    async def add(self, job: Job, origin: Origin | None) -> None:
        """The same id twice is one job."""
        if self._database.shared_url and job.remote is None:
            job = replace(job, remote=await remote_of(job.project.path))
        await self._write(
            "INSERT INTO longrein_tasks (id, conversation, session_key, title, agent, origin, request, "
            "changed_at) VALUES (:id, :conversation, :key, :title, :agent, :origin, :request, :now) "
            "ON CONFLICT (id) DO NOTHING",
            agent=job.agent,
            id=job.id,
            conversation=job.conversation,
            key=job.session_key,
            title=one_line(job.prompt, 80),
            origin=origin and json.dumps(to_json(origin)),
            request=write_job(job),
        )

    async def untold(self) -> list[Standing]:
        """Oldest first."""
        return await self._select("status != 'told' ORDER BY number")

    async def first_in_line(self) -> dict[str, str | None]:
        """The id and the agent of each conversation's oldest open job, oldest first."""
        rows = await self._database.rows(
            "SELECT id, agent FROM longrein_tasks WHERE number IN (SELECT min(number) FROM longrein_tasks "
            "WHERE status != 'told' AND status != 'done' GROUP BY conversation) ORDER BY number"
        )
        return {row["id"]: row["agent"] for row in rows}

    async def open_in(self, conversation: str) -> list[Standing]:
        return await self._select(
            "status != 'told' AND status != 'done' AND conversation = :c ORDER BY number", c=conversation
        )

    async def latest_in(self, conversation: str, limit: int) -> list[Standing]:
        return await self._select("conversation = :c ORDER BY number DESC LIMIT :n", c=conversation, n=limit)

    async def standing(self, job_id: str) -> Standing | None:
        return next(iter(await self._select("id = :id", id=job_id)), None)

    async def reports(self, id_start: str, limit: int) -> list[Report]:
        """Newest first. An open job's has only its prompt, project and status, and since when it has that."""
        query = "SELECT status, request, report, changed_at FROM longrein_tasks WHERE substr(id, 1, :n) = :id"
        query += " ORDER BY number DESC LIMIT :most"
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

    async def log_from(self, job_id: str, offset: int) -> str:
        """What `tasks show --follow` prints, after its first `offset` characters."""
        query = "SELECT substr(log, :start) AS rest FROM longrein_tasks WHERE id = :id"
        return "".join(row["rest"] for row in await self._database.rows(query, id=job_id, start=offset + 1))

    async def take_from(self, job_id: str, owner: int) -> int | None:
        """Note whose processes work on it now, and return whose did before."""
        earlier = await self._database.rows("SELECT owner FROM longrein_tasks WHERE id = :id", id=job_id)
        await self._database.rows("UPDATE longrein_tasks SET owner = :o WHERE id = :id", id=job_id, o=owner)
        return next((row["owner"] for row in earlier), None)

    async def begin(self, job_id: str) -> tuple[Job, Standing] | None:
        """None if it has ended."""
        await self._database.check_version()
        rows = await self._write(
            "UPDATE longrein_tasks SET status = 'running', starts = starts + 1, changed_at = :now "
            f"WHERE id = :id AND status IN ('queued', 'running') RETURNING request, {_COLUMNS}",
            id=job_id,
        )
        return next(((read_job(row["request"]), _standing(row)) for row in rows), None)

    async def note_progress(self, job_id: str, progress: str, more_log: str) -> None:
        update = "UPDATE longrein_tasks SET progress = :p, log = log || :more WHERE id = :id"
        await self._write(update, id=job_id, p=progress, more=more_log)

    async def finish(self, report: Report, *, only_if: str = "running") -> None:
        await self._write(
            "UPDATE longrein_tasks SET status = CASE WHEN origin IS NULL THEN 'told' ELSE 'done' END, "
            "request = NULL, report = :report, progress = '', changed_at = :now "
            "WHERE id = :id AND status = :status",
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
        query = "DELETE FROM longrein_tasks WHERE status = 'told' AND changed_at < :before RETURNING id"
        return [row["id"] for row in await self._database.rows(query, before=time.time() - older_than)]

    async def _select(self, where: str, **values: object) -> list[Standing]:
        rows = await self._database.rows(f"SELECT {_COLUMNS} FROM longrein_tasks WHERE {where}", **values)
        return [*map(_standing, rows)]

    async def _write(self, statement: str, **values: object) -> list[Mapping[str, Any]]:
        rows = await self._database.rows(statement, **values, now=time.time())
        self._changed.send()
        return list(rows)


def _standing(row: Mapping[str, Any]) -> Standing:
    documents = {
        "origin": row["origin"] and read_origin(row["origin"]),
        "report": json.loads(row["report"] or "null"),
    }
    return from_json(Standing, {**row, **documents, "stop": bool(row["stop"])})

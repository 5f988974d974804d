"""Tasks that wait, run, or have a report that nobody has been told yet."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from longrein._core.concurrency import Signal
from longrein._core.serialize import from_json, to_json
from longrein._core.text import one_line
from longrein._core.values import Reason
from longrein._service.database import Database
from longrein._service.remotes import Remote, remote_of
from longrein._service.settings import ProjectSettings
from longrein._tasks.attachments import Attachments
from longrein._tasks.limits import Budget
from longrein._tasks.report import Report, Status

_COLUMNS = "id, conversation, session_key, title, origin, status, stop, attempts, progress, report"


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that it takes to run a task."""

    id: str
    conversation: str
    """Its jobs run one at a time, in order."""
    session_key: str
    """Jobs with one key share an agent's session."""
    prompt: str
    project: ProjectSettings
    attachments: Attachments = field(default_factory=Attachments)
    budget: Budget = field(default_factory=Budget)
    timeout: float | None = None
    fallbacks: tuple[str, ...] = ()
    remote: Remote | None = None

    def ending(self, status: Status, error: Reason | None = None) -> Report:
        """The report of a job that has no task's report."""
        return Report(
            id=self.id,
            agent=self.project.agent or "",
            status=status,
            error=error,
            prompt=self.prompt,
            project=str(self.project.path),
            access=self.project.access,
            started_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        )


@dataclass(frozen=True, kw_only=True)
class Standing:
    id: str
    conversation: str
    session_key: str
    title: str
    origin: Mapping[str, Any] | None
    """Where the face that submitted it will send its report."""
    status: Literal["queued", "running", "done", "told"]
    stop: bool
    attempts: int
    progress: str
    report: Report | None

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")


class Jobs:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed

    async def add(self, job: Job, origin: Mapping[str, Any] | None) -> None:
        """The same id twice is one job."""
        if self._database.shared_url and job.remote is None:
            job = replace(job, remote=(await remote_of(job.project.path))[0])
        await self._write(
            "INSERT INTO longrein_jobs (id, conversation, session_key, title, agent, origin, job, "
            "changed_at) VALUES (:id, :conversation, :key, :title, :agent, :origin, :job, :now) "
            "ON CONFLICT (id) DO NOTHING",
            agent=job.project.agent,
            id=job.id,
            conversation=job.conversation,
            key=job.session_key,
            title=one_line(job.prompt, 80),
            origin=origin and json.dumps(origin),
            job=json.dumps(to_json(job)),
        )

    async def untold(self) -> list[Standing]:
        """Oldest first."""
        return await self._select("status != 'told' ORDER BY number")

    async def first_in_line(self) -> dict[str, str | None]:
        """The id and the agent of each conversation's oldest open job, oldest first."""
        rows = await self._database.rows(
            "SELECT id, agent FROM longrein_jobs WHERE number IN (SELECT min(number) FROM longrein_jobs "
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

    async def reports(self, id_start: str = "", limit: int = 1000) -> list[Report]:
        """Newest first. That of an open job says no more than that."""
        query = "SELECT status, job, report FROM longrein_jobs WHERE substr(id, 1, :n) = :id"
        query += " ORDER BY number DESC LIMIT :most"
        return [
            from_json(Report, json.loads(row["report"]))
            if row["report"]
            else from_json(Job, json.loads(row["job"])).ending(row["status"])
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
        query = "SELECT substr(log, :start) AS rest FROM longrein_jobs WHERE id = :id"
        return "".join(row["rest"] for row in await self._database.rows(query, id=job_id, start=offset + 1))

    async def take_from(self, job_id: str, owner: int) -> int | None:
        """Note whose processes work on it now, and return whose did before."""
        earlier = await self._database.rows("SELECT owner FROM longrein_jobs WHERE id = :id", id=job_id)
        await self._database.rows("UPDATE longrein_jobs SET owner = :o WHERE id = :id", id=job_id, o=owner)
        return next((row["owner"] for row in earlier), None)

    async def begin(self, job_id: str) -> tuple[Job, Standing] | None:
        """None if it has ended."""
        rows = await self._write(
            "UPDATE longrein_jobs SET status = 'running', attempts = attempts + 1, changed_at = :now "
            f"WHERE id = :id AND status IN ('queued', 'running') RETURNING job, {_COLUMNS}",
            id=job_id,
        )
        return next(((from_json(Job, json.loads(row["job"])), _standing(row)) for row in rows), None)

    async def note_progress(self, job_id: str, progress: str, more_log: str) -> None:
        update = "UPDATE longrein_jobs SET progress = :p, log = log || :more WHERE id = :id"
        await self._write(update, id=job_id, p=progress, more=more_log)

    async def finish(self, report: Report, *, only_if: str = "running") -> None:
        await self._write(
            "UPDATE longrein_jobs SET status = CASE WHEN origin IS NULL THEN 'told' ELSE 'done' END, "
            "job = NULL, report = :report, progress = '', changed_at = :now "
            "WHERE id = :id AND status = :status",
            id=report.id,
            report=json.dumps(report.to_dict()),
            status=only_if,
        )

    async def stop(self, job_id: str) -> bool:
        """One that runs is only asked to, so that the next does not start before its agent has gone."""
        rows = await self._write(
            "UPDATE longrein_jobs SET stop = 1 WHERE id = :id AND status IN ('queued', 'running') "
            "RETURNING job, status",
            id=job_id,
        )
        if rows and rows[0]["status"] == "queued":
            await self.finish(
                from_json(Job, json.loads(rows[0]["job"])).ending("cancelled"), only_if="queued"
            )
        return bool(rows)

    async def mark_told(self, job_id: str) -> None:
        await self._database.rows("UPDATE longrein_jobs SET status = 'told' WHERE id = :id", id=job_id)

    async def prune(self, older_than: float) -> list[str]:
        query = "DELETE FROM longrein_jobs WHERE status = 'told' AND changed_at < :before RETURNING id"
        return [row["id"] for row in await self._database.rows(query, before=time.time() - older_than)]

    async def _select(self, where: str, **values: object) -> list[Standing]:
        rows = await self._database.rows(f"SELECT {_COLUMNS} FROM longrein_jobs WHERE {where}", **values)
        return [*map(_standing, rows)]

    async def _write(self, statement: str, **values: object) -> list[Mapping[str, Any]]:
        rows = await self._database.rows(statement, **values, now=time.time())
        self._changed.send()
        return list(rows)


def _standing(row: Mapping[str, Any]) -> Standing:
    documents = {name: row[name] and json.loads(row[name]) for name in ("origin", "report")}
    return from_json(Standing, {**row, **documents, "stop": bool(row["stop"])})

"""What tasks need of the queue, which lies a layer above, and the two stores seen as one."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from longrein._tasks.model.asks import Answer, Asked
from longrein._tasks.model.job import Job
from longrein._tasks.model.report import OPEN, Report
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.model.standing import Standing
from longrein._tasks.store.log import LoggedEvent
from longrein._tasks.store.records import Record, TaskStore

_FIRST_READING = 20


class QueuedJobs(Protocol):
    async def add(self, job: Job) -> None: ...
    async def reports(self, id_start: str, limit: int) -> list[Report]: ...
    async def spec(self, job_id: str) -> TaskSpec | None: ...
    async def events(self, job_id: str, after: int) -> list[LoggedEvent]: ...
    async def stop(self, job_id: str) -> bool: ...
    async def standing(self, job_id: str) -> Standing | None: ...
    async def open_in(self, conversation: str) -> list[Standing]: ...
    async def latest_in(self, conversation: str, limit: int) -> list[Standing]: ...
    async def untold(self) -> list[Standing]: ...
    async def mark_told(self, job_id: str) -> None: ...


class QueuedAsks(Protocol):
    async def answer(self, ask_id: str, answer: Answer) -> bool: ...
    async def all(self) -> list[Asked]: ...
    async def drop_all_of(self, job_id: str) -> None: ...


class TaskQueue(Protocol):
    @property
    def jobs(self) -> QueuedJobs: ...
    @property
    def asks(self) -> QueuedAsks: ...


async def record_of_both(store: TaskStore, queue: TaskQueue | None, id_start: str) -> Record:
    queued = await queue.jobs.reports(id_start, 2) if queue and id_start else []
    if len(queued) != 1:
        return store.get(id_start)
    # The queue knows whether one that was cut off will go on, and all that ran elsewhere.
    record = store.find(queued[0].id) or Record(report=queued[0], folder=queued[0].project)
    return replace(record, report=as_the_queue_has_it(record.report, queued[0]))


async def newest_of_both(
    store: TaskStore, queue: TaskQueue | None, project: Path | None, limit: int
) -> list[Report]:
    here = {record.report.id: record.report for record in store.newest(project, limit=limit)}
    if not (theirs := await _newest_in(queue, project, limit) if queue else []):
        return [*here.values()]
    not_started = []
    for queued in theirs:
        if (record := store.find(queued.id)) is None:  # Asked anew, since it may have started meanwhile.
            not_started.append(queued)
        elif project is None or Path(record.report.project) == project:
            here[queued.id] = as_the_queue_has_it(record.report, queued)
    newest = sorted([*not_started, *here.values()], key=lambda report: report.started_at, reverse=True)
    return newest[:limit] if limit > 0 else newest


async def _newest_in(queue: TaskQueue, project: Path | None, limit: int) -> list[Report]:
    """At least `limit`, or all for -1. The queue has no index by project, so ever more of it is read."""
    reading = max(limit, _FIRST_READING)
    while True:
        read = await queue.jobs.reports("", reading)
        found = [r for r in read if project is None or Path(r.project).is_relative_to(project)]
        if len(read) < reading or 0 < limit <= len(found):
            return found
        reading *= 10


def as_the_queue_has_it(own: Report, queued: Report) -> Report:
    if queued.status in OPEN:
        return replace(own, status=queued.status, error=None)
    return replace(queued, undone=own.undone, applied=own.applied)

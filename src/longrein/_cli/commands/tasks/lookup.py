"""Finding tasks, among the records of this machine and in the queue."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from longrein._cli.commands.tasks import queue
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._git.repository import project_of
from longrein._tasks.model.report import Report
from longrein._tasks.store.database import State
from longrein._tasks.store.records import Record, TaskStore

_FIRST_READING = 20


@contextlib.contextmanager
def open_store() -> Iterator[TaskStore]:
    with State(state_folder()) as state:
        yield TaskStore(state)


def find_task(store: TaskStore, task_id: str | None, folder: str) -> Record:
    if task_id is None:
        project = run_until_interrupted(project_of(folder))
        if not (newest := all_reports(store, project, 1)):
            raise UsageError(
                f"No task has run in {project}.", "Name one from `longrein tasks list`.", code="unknown-task"
            )
        task_id = newest[0].id
    queued = run_until_interrupted(queue.reports(task_id, 2)) if task_id else []
    if len(queued) != 1:
        return store.get(task_id)
    # The queue knows whether one that was cut off will go on, and all that ran elsewhere.
    record = store.find(queued[0].id) or Record(report=queued[0], folder=queued[0].project)
    return replace(record, report=_current(record.report, queued[0]))


def all_reports(store: TaskStore, project: Path | None, limit: int) -> list[Report]:
    here = {record.report.id: record.report for record in store.newest(project, limit=limit)}
    theirs = run_until_interrupted(_newest_in_the_queue(project, limit))
    merged = {report.id: report for report in theirs if store.find(report.id) is None} | here
    merged |= {report.id: _current(here[report.id], report) for report in theirs if report.id in here}
    newest = (
        sorted(merged.values(), key=lambda report: report.started_at, reverse=True)
        if theirs
        else [*here.values()]
    )
    return newest[:limit] if limit > 0 else newest


async def _newest_in_the_queue(project: Path | None, limit: int) -> list[Report]:
    """At least `limit`, or all for -1. The queue has no index by project, so ever more of it is read."""
    reading = max(limit, _FIRST_READING)
    while True:
        read = await queue.reports("", reading)
        found = [r for r in read if project is None or Path(r.project).is_relative_to(project)]
        if len(read) < reading or 0 < limit <= len(found):
            return found
        reading *= 10


def _current(own: Report, queued: Report) -> Report:
    if queued.status in ("queued", "running"):
        return replace(own, status=queued.status, error=None)
    return replace(queued, undone=own.undone, applied=own.applied)

"""Task records, and what the user has settled for each project."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from longrein._core import database
from longrein._core.errors import UsageError
from longrein._core.serialize import from_json, to_json
from longrein._core.state import prepare, unusable
from longrein._core.values import Reason
from longrein._tasks import locks
from longrein._tasks.report import Report

_MIGRATIONS = (
    (
        """CREATE TABLE tasks (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            project BLOB NOT NULL,
            agent TEXT NOT NULL,
            session_id TEXT,
            record TEXT NOT NULL
        )""",
        "CREATE INDEX tasks_by_project ON tasks (project, number)",
        "CREATE INDEX tasks_by_session ON tasks (session_id)",
        """CREATE TABLE project_facts (
            project BLOB NOT NULL,
            kind TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (project, kind, value)
        )""",
    ),
)


@dataclass(frozen=True, kw_only=True)
class Delta:
    """Two trees that differ by exactly what changed during a task's turns."""

    before: str
    after: str
    unexplained: tuple[str, ...] = ()
    """Changed, though the agent reported no edit: by one of its commands, or by the user."""


@dataclass(frozen=True, kw_only=True)
class Record:
    report: Report
    folder: str
    """Where the agent started."""
    delta: Delta | None = None


class Store:
    def __init__(self, state: Path) -> None:
        self.state = prepare(state)
        with self._explained():
            self._database = database.connect(state / "tasks.db", _MIGRATIONS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def snapshots_of(self, task_id: str) -> Path:
        return self.state / "snapshots" / task_id

    @contextlib.contextmanager
    def running(self, task_id: str) -> Iterator[None]:
        """A lock that dies with its process, so that readers can tell a task that was killed."""
        file = self._running_file(task_id)
        with self._explained():
            file.parent.mkdir(exist_ok=True)
            file.touch()
        with locks.try_lock(file):
            try:
                yield
            finally:
                file.unlink(missing_ok=True)

    def save(self, record: Record) -> None:
        report = record.report
        self._execute(
            "INSERT INTO tasks (id, project, agent, session_id, record) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET session_id = excluded.session_id, record = excluded.record",
            report.id,
            os.fsencode(report.project),
            report.agent,
            report.session_id,
            json.dumps(to_json(record)),
        )

    def get(self, task_id: str) -> Record:
        """By its id, or by the start of it."""
        found = self._select("substr(id, 1, ?) = ?", len(task_id), task_id, limit=2) if task_id else []
        if len(found) != 1:
            cause = f"{'Several tasks match' if found else 'No task has the id'} {task_id!r}."
            raise UsageError(cause, "`longrein tasks list` shows the ids.", code="unknown-task")
        return found[0]

    def newest(self, project: Path | None = None, *, limit: int = -1) -> list[Record]:
        if project is None:
            return self._select("1", limit=limit)
        return self._select("project = ?", os.fsencode(project), limit=limit)

    def last_with_session(self, project: Path, agent: str | None) -> Record | None:
        where = "project = ? AND session_id IS NOT NULL AND agent = coalesce(?, agent)"
        return next(iter(self._select(where, os.fsencode(project), agent, limit=1)), None)

    def last_of_session(self, session_id: str) -> Record | None:
        return next(iter(self._select("session_id = ?", session_id, limit=1)), None)

    def facts(self, project: Path, kind: str) -> list[str]:
        query = "SELECT value FROM project_facts WHERE project = ? AND kind = ? ORDER BY rowid"
        return [json.loads(row["value"]) for row in self._execute(query, os.fsencode(project), kind)]

    def add_fact(self, project: Path, kind: str, value: str = "") -> bool:
        """False if it was known already."""
        if value in self.facts(project, kind):
            return False
        self._execute(
            "INSERT OR IGNORE INTO project_facts VALUES (?, ?, ?)",
            os.fsencode(project),
            kind,
            json.dumps(value),
        )
        return True

    def drop_facts(self, project: Path, kind: str) -> None:
        self._execute("DELETE FROM project_facts WHERE project = ? AND kind = ?", os.fsencode(project), kind)

    def _select(self, where: str, *values: object, limit: int) -> list[Record]:
        rows = self._execute(
            f"SELECT record FROM tasks WHERE {where} ORDER BY number DESC LIMIT ?", *values, limit
        )
        return [self._current(from_json(Record, json.loads(row["record"]))) for row in rows]

    def _current(self, record: Record) -> Record:
        if record.report.status != "running" or locks.is_held(self._running_file(record.report.id)):
            return record
        # Read again: it may have ended properly since the first reading.
        (row,) = self._execute("SELECT record FROM tasks WHERE id = ?", record.report.id)
        record = from_json(Record, json.loads(row["record"]))
        if record.report.status != "running":
            return record
        error = Reason(code="interrupted", message="longrein was killed during this task.")
        return replace(record, report=replace(record.report, status="error", error=error, verdict=None))

    def _running_file(self, task_id: str) -> Path:
        return self.state / "running" / task_id

    def _execute(self, statement: str, *values: object) -> Sequence[sqlite3.Row]:
        with self._explained():
            return self._database.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise unusable(self.state, str(error)) from None

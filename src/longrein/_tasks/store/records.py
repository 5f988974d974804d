"""Task records."""

import json
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._core.serialization import from_json, to_json
from longrein._core.values import Reason
from longrein._tasks.model.report import Report
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.store.database import State
from longrein._tasks.store.liveness import Liveness

DETAILS_KEPT = 30 * 86400


@dataclass(frozen=True, kw_only=True)
class Delta:
    """Two trees that differ by exactly what changed during a task's turns."""

    before: str
    after: str
    unexplained: tuple[str, ...] = ()
    """Changed, though the agent reported no edit: by one of its commands, or by the user."""
    head: str | None = None
    """The commit that the user's checkout was at when the task ended."""
    head_before: str | None = None
    modes: Mapping[str, int] = field(default_factory=dict)
    """Of the files and folders that had an unusual one before, such as 0600."""


@dataclass(frozen=True, kw_only=True)
class Start:
    """The project before a task's first turn, which an interrupted task is judged against, or undone to."""

    tree: str
    project_file: str | None
    """Its bytes, as Latin-1."""
    at_ns: int = field(default_factory=time.time_ns)
    head: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lesson:
    failures: Mapping[str, str]
    """Each test or module, and its message."""
    files: tuple[str, ...]
    fix: str
    """The start of a patch."""


@dataclass(frozen=True, kw_only=True)
class Record:
    report: Report
    folder: str
    """Where the agent started."""
    delta: Delta | None = None
    earlier_deltas: tuple[Delta | None, ...] = ()
    """The change as it stood after each attempt but the last."""
    start: Start | None = None
    commit: str | None = None
    """Where it left its branch."""
    continues: str | None = None
    """The last task before it in its session that bears on the verdict."""
    took_over: str | None = None
    """The session of another agent's that it began by being told of."""
    lessons: tuple[Lesson, ...] = ()
    remembered: bool = True
    """Whether the project's memory may have it."""
    discarded: bool = False
    """The user had its worktree removed, with this task's work not applied."""

    @property
    def was_killed(self) -> bool:
        return bool(self.report.error and self.report.error.code == "interrupted")

    @property
    def unfinished_from(self) -> Start | None:
        """Set if its change was never recorded, and has to be worked out from there."""
        return self.start if self.was_killed or self.delta is None else None


class TaskStore:
    def __init__(self, state: State) -> None:
        self.state = state
        self.running = Liveness(state)

    def snapshots_of(self, task_id: str) -> Path:
        return self.state.folder / "snapshots" / task_id

    def save(self, record: Record, *, as_newest: bool = False) -> None:
        report = record.report
        self.state.execute(
            "INSERT INTO tasks (id, project, agent, session_id, record, revision) "
            "VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(revision), 0) + 1 FROM tasks)) "
            "ON CONFLICT (id) DO UPDATE "
            "SET agent = excluded.agent, session_id = excluded.session_id, record = excluded.record, "
            "revision = excluded.revision",
            report.id,
            os.fsencode(report.project),
            report.agent,
            report.session_id,
            json.dumps(to_json(record)),
        )
        if as_newest:
            self.state.execute(
                "UPDATE tasks SET number = (SELECT max(number) + 1 FROM tasks) WHERE id = ?", report.id
            )

    def keep_spec(self, task_id: str, spec: TaskSpec) -> None:
        """Specs and events are bulky, so those of old tasks go now. Their reports stay."""
        now, expired = time.time(), "task IN (SELECT task FROM specs WHERE at < ?)"
        document = json.dumps(to_json(spec), default=float)  # A program may give a limit as a Decimal.
        with self.state.transaction("IMMEDIATE") as database:
            for table in ("events", "specs"):
                database.execute(f"DELETE FROM {table} WHERE {expired}", [now - DETAILS_KEPT])
            database.execute("REPLACE INTO specs VALUES (?, ?, ?)", (task_id, now, document))

    def spec(self, task_id: str) -> TaskSpec | None:
        rows = self.state.execute("SELECT spec FROM specs WHERE task = ?", task_id)
        return from_json(TaskSpec, json.loads(rows[0]["spec"])) if rows else None

    def forget(self, task_id: str) -> None:
        self.state.execute("DELETE FROM tasks WHERE id = ?", task_id)
        shutil.rmtree(self.snapshots_of(task_id), ignore_errors=True)

    def get(self, task_id: str) -> Record:
        """By its id, or by the start of it."""
        found = self.starting_with(task_id, limit=2) if task_id else []
        if len(found) != 1:
            cause = f"{'Several tasks match' if found else 'No task has the id'} {task_id!r}."
            raise UsageError(cause, "`longrein tasks list` shows the ids.", code="unknown-task")
        return found[0]

    def starting_with(self, start: str, *, limit: int) -> list[Record]:
        return self._select("id >= ? AND id < ?", start, f"{start}\U0010ffff", limit=limit)

    def find(self, task_id: str) -> Record | None:
        return next(iter(self._select("id = ?", task_id, limit=1)), None)

    def newest(self, project: Path | None = None, *, limit: int = -1) -> list[Record]:
        if project is None:
            return self._select("1", limit=limit)
        return self._select("project = ?", os.fsencode(project), limit=limit)

    def where(self, conditions: Mapping[str, object], *, limit: int) -> list[Record]:
        """Each is SQL with one place for its value."""
        return self._select(" AND ".join(conditions) or "1", *conditions.values(), limit=limit)

    def running_now(self) -> list[Record]:
        return [record for name in self.running if (record := self.find(name))]

    def last_plans(self) -> list[Record]:
        return self._select("json_extract(record, '$.report.is_plan')", limit=20)

    def projects(self) -> list[Path]:
        """It leaps through the index, however many tasks each has."""
        found, last = [], b""
        while last := self.state.execute("SELECT min(project) FROM tasks WHERE project > ?", last)[0][0]:
            found.append(Path(os.fsdecode(last)))
        return found

    def last_with_session(self, project: Path) -> Record | None:
        where = "project = ? AND session_id IS NOT NULL"
        return next(iter(self._select(where, os.fsencode(project), limit=1)), None)

    def on_branch(self, branch: str) -> list[Record]:
        return self._select("json_extract(record, '$.report.branch') = ?", branch, limit=-1)

    def of_session(self, session_id: str, *, limit: int = 50) -> list[Record]:
        return self._select("session_id = ?", session_id, limit=limit)

    def recalled_in(self, session_id: str) -> dict[str, list[str]]:
        """For every task of the session, the ids of what memory gave it. No record is built."""
        query = "SELECT id, json_extract(record, '$.report.recalled') FROM tasks WHERE session_id = ?"
        rows = self.state.execute(query, session_id)
        return {task: [item["id"] for item in json.loads(items or "[]")] for task, items in rows}

    def conversation(self, last: Record) -> list[Record]:
        """The tasks of its session and of those that it took over, newest first."""
        sessions: dict[str, list[Record]] = {}
        session_id = last.report.session_id
        while session_id and session_id not in sessions:
            sessions[session_id] = records = self.of_session(session_id)
            session_id = next((record.took_over for record in records if record.took_over), None)
        return [record for records in sessions.values() for record in records] or [last]

    def saved_after(self, revision: int, projects: Sequence[Path], *, limit: int) -> dict[int, Record]:
        """By their revision, which each save raises above all others."""
        where = f"revision > ? AND +project IN ({', '.join('?' * len(projects))})"
        query = f"SELECT revision, record FROM tasks WHERE {where} ORDER BY revision LIMIT ?"
        rows = self.state.execute(query, revision, *map(os.fsencode, projects), limit)
        return {row["revision"]: from_json(Record, json.loads(row["record"])) for row in rows}

    def _select(self, where: str, *values: object, limit: int) -> list[Record]:
        rows = self.state.execute(
            f"SELECT record FROM tasks WHERE {where} ORDER BY number DESC LIMIT ?", *values, limit
        )
        return [self._current(from_json(Record, json.loads(row["record"]))) for row in rows]

    def _current(self, record: Record) -> Record:
        if record.report.status != "running" or record.report.id in self.running:
            return record
        # Read again: it may have ended properly since the first reading.
        (row,) = self.state.execute("SELECT record FROM tasks WHERE id = ?", record.report.id)
        record = from_json(Record, json.loads(row["record"]))
        if record.report.status != "running":
            return record
        message = "longrein was killed during this task, or a full disk kept it from recording the end."
        error = Reason(code="interrupted", message=message)
        return replace(
            record, report=replace(record.report, status="error", error=error, verdict=None, grade=None)
        )

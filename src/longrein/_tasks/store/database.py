"""The state folder and the database in it."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from longrein._core.disk import database
from longrein._core.disk.state import prepare, unusable
from longrein._core.errors import LongreinError, UsageError

_MIGRATIONS = (
    (
        """CREATE TABLE tasks (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            project BLOB NOT NULL,
            agent TEXT NOT NULL,
            session_id TEXT,
            revision INTEGER NOT NULL UNIQUE,
            record TEXT NOT NULL
        )""",
        "CREATE INDEX tasks_by_project ON tasks (project, number)",
        "CREATE INDEX tasks_by_session ON tasks (session_id)",
        """CREATE TABLE worktrees (
            branch TEXT PRIMARY KEY,
            project BLOB NOT NULL,
            path BLOB NOT NULL,
            start TEXT NOT NULL,
            has_uncommitted INTEGER NOT NULL,
            target TEXT,
            applied TEXT NOT NULL,
            whole INTEGER NOT NULL,
            used_at REAL NOT NULL
        )""",
        """CREATE TABLE project_facts (
            project BLOB NOT NULL,
            kind TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (project, kind, value)
        )""",
    ),
    (
        "CREATE TABLE specs (task TEXT PRIMARY KEY, at REAL NOT NULL, spec TEXT NOT NULL)",
        "CREATE INDEX specs_by_age ON specs (at)",
        """CREATE TABLE events (
            task TEXT NOT NULL,
            number INTEGER NOT NULL,
            at REAL NOT NULL,
            type TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (task, number)
        )""",
    ),
    (
        "CREATE INDEX tasks_by_branch ON tasks (json_extract(record, '$.report.branch'), number)",
        "CREATE INDEX plans ON tasks (number) WHERE json_extract(record, '$.report.is_plan')",
    ),
)


@contextlib.contextmanager
def after_a_change(done: str) -> Iterator[None]:
    """A `UsageError` promises that nothing was changed, which no longer holds in this block."""
    try:
        yield
    except (UsageError, OSError) as error:
        cause = f"{done}, but that could not be recorded. {error}"
        raise LongreinError(cause, "Then run the same command again.", code="state") from None


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = prepare(folder)
        with self.explained():
            self._database = database.connect(folder / "tasks.db", _MIGRATIONS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def execute(self, statement: str, *values: object) -> Sequence[sqlite3.Row]:
        with self.explained():
            return self._database.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """Nothing in the block may be awaited."""
        with self.explained(), self._database:
            self._database.execute(f"BEGIN {kind}")
            yield self._database

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                remedy = "Restore it from a backup, or move it away to start with no tasks on record."
                raise UsageError(f"{self.folder / 'tasks.db'} is damaged.", remedy, code="state") from None
            raise unusable(self.folder, str(error)) from None

"""The tables that the daemon shares with whoever runs its tasks."""

import asyncio
import contextlib
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from longrein._core.errors import LongreinError, UsageError
from longrein._core.secrets.redaction import redact
from longrein._core.text import one_line

_T = TypeVar("_T")

_VARIABLE = "LONGREIN_DATABASE_URL"
SHARED_NAME = f"The database in {_VARIABLE}"
# A released migration is never edited. Add one, even an empty one, whenever an earlier longrein would misread
# what this one stores: a task's new field that narrows its access, say, which the earlier one would ignore.
_MIGRATIONS = (
    (
        """CREATE TABLE longrein_tasks (
            number {serial} PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            conversation TEXT NOT NULL,
            session_key TEXT NOT NULL,
            title TEXT NOT NULL,
            agent TEXT,
            owner BIGINT,
            origin TEXT,
            request TEXT,
            status TEXT NOT NULL DEFAULT 'queued',
            stop INTEGER NOT NULL DEFAULT 0,
            starts INTEGER NOT NULL DEFAULT 0,
            progress TEXT NOT NULL DEFAULT '',
            log TEXT NOT NULL DEFAULT '',
            report TEXT,
            changed_at DOUBLE PRECISION NOT NULL
        )""",
        "CREATE INDEX longrein_untold_tasks ON longrein_tasks (number) WHERE status != 'told'",
        "CREATE INDEX longrein_tasks_by_conversation ON longrein_tasks (conversation, number)",
        """CREATE TABLE longrein_asks (
            id TEXT PRIMARY KEY,
            task TEXT NOT NULL,
            ask TEXT NOT NULL,
            answer TEXT
        )""",
        """CREATE TABLE longrein_sessions (
            session_key TEXT PRIMARY KEY,
            agent TEXT NOT NULL,
            session_id TEXT NOT NULL,
            continue_command TEXT NOT NULL,
            turns INTEGER NOT NULL,
            started_at DOUBLE PRECISION NOT NULL,
            used_at DOUBLE PRECISION NOT NULL,
            cleared INTEGER NOT NULL DEFAULT 0
        )""",
    ),
    (
        """CREATE TABLE longrein_events (
            task TEXT NOT NULL,
            number INTEGER NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            type TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (task, number)
        )""",
        "INSERT INTO longrein_events SELECT id, 0, changed_at, 'text.delta', "
        "CAST({json_object}('text', log) AS TEXT) FROM longrein_tasks WHERE log != ''",
        "ALTER TABLE longrein_tasks DROP COLUMN log",
        "ALTER TABLE longrein_tasks DROP COLUMN progress",
    ),
    (
        "ALTER TABLE longrein_tasks ADD COLUMN not_before DOUBLE PRECISION NOT NULL DEFAULT 0",
        "ALTER TABLE longrein_tasks ADD COLUMN joined TEXT",
    ),
    (
        "CREATE TABLE longrein_workers "
        "(name TEXT PRIMARY KEY, agents TEXT NOT NULL, lock_number BIGINT NOT NULL)",
    ),
)
_SQLITE = {"serial": "INTEGER", "json_object": "json_object"}
_POSTGRESQL = {"serial": "BIGSERIAL", "json_object": "json_build_object"}
VERSION_QUERY = "SELECT coalesce(max(version), 0) AS version FROM longrein_version"
LOCKS = 0x6C726E
"""The first half of the key of each PostgreSQL advisory lock of ours. The second is 0 for migrating."""
# Without these, a statement that is sent into a broken network waits for a quarter of an hour.
CONNECTION_OPTIONS: Mapping[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}


class DatabaseError(LongreinError):
    code = "database"


class Database:
    def __init__(self, state: Path) -> None:
        self._file = state / "queue.db"
        self.shared_url = shared_url()
        self._name = SHARED_NAME if self.shared_url else str(self._file)
        if self.shared_url is None:
            self._engine = sqlalchemy.create_engine(sqlite_url(self._file), connect_args={"timeout": 30})
        else:
            url = self.shared_url.replace("postgresql:", "postgresql+psycopg:", 1)
            self._engine = sqlalchemy.create_engine(
                url, pool_pre_ping=True, connect_args={**CONNECTION_OPTIONS}
            )

    async def prepare(self) -> None:
        """Raises, and writes nothing, if the tables are those of a newer longrein."""
        await self._call(self._migrate)

    async def check_version(self) -> None:
        """A newer longrein may have migrated the tables while this one was running."""
        (row,) = await self.rows(VERSION_QUERY)
        refuse_if_newer(row["version"], self._name)

    def close(self) -> None:
        self._engine.dispose()

    async def rows(self, statement: str, **values: object) -> Sequence[Mapping[str, Any]]:
        """One statement, in a transaction of its own."""

        def execute() -> Sequence[Mapping[str, Any]]:
            with self._engine.begin() as connection:
                result = connection.execute(sqlalchemy.text(statement), values)
                return [dict(row) for row in result.mappings()] if result.returns_rows else ()

        return await self._call(execute)

    async def for_each(self, statement: str, values: Sequence[Mapping[str, object]]) -> None:
        def execute() -> None:
            with self._engine.begin() as connection:
                connection.execute(sqlalchemy.text(statement), values)

        await self._call(execute)

    async def _call(self, function: Callable[[], _T]) -> _T:
        try:
            return await asyncio.to_thread(function)
        except SQLAlchemyError as error:
            if self.shared_url:
                raise unusable_shared_database(error) from None
            raise unusable_database(self._file, error, loses="the queued tasks and the sessions") from None

    def _migrate(self) -> None:
        with self._engine.connect() as connection:
            if self._version(connection) == len(_MIGRATIONS):  # Someone who only reads takes no lock.
                return
        with self._engine.begin() as connection:
            run = connection.exec_driver_sql
            run(f"SELECT pg_advisory_xact_lock({LOCKS}, 0)" if self.shared_url else "BEGIN IMMEDIATE")
            run("CREATE TABLE IF NOT EXISTS longrein_version (version INTEGER NOT NULL)")
            version = self._version(connection)  # Another process may have been first.
            for number, migration in enumerate(_MIGRATIONS[version:], version + 1):
                for statement in migration:
                    run(statement.format_map(_POSTGRESQL if self.shared_url else _SQLITE))
                run(f"INSERT INTO longrein_version VALUES ({number})")

    def _version(self, connection: sqlalchemy.Connection) -> int:
        if not sqlalchemy.inspect(connection).has_table("longrein_version"):
            return 0
        version: int = connection.exec_driver_sql(VERSION_QUERY).scalar_one()
        refuse_if_newer(version, self._name)
        return version


def refuse_if_newer(version: int, database: str) -> None:
    if version > len(_MIGRATIONS):
        cause = f"{database} has the tables of a newer longrein, and is left as it is."
        raise UsageError(cause, "Upgrade longrein, and start it again.", code="state")


def shared_url() -> str | None:
    """That of the PostgreSQL database which several machines share, if there is one."""
    if not (url := os.environ.get(_VARIABLE, "").strip()):
        return None
    with contextlib.suppress(SQLAlchemyError, ValueError):
        if sqlalchemy.make_url(url).get_backend_name() in ("postgresql", "postgres"):
            return "postgresql:" + url.partition(":")[2]
    raise UsageError(
        f"{_VARIABLE} is not a PostgreSQL address.", "Write it as postgresql://user:password@host/name."
    )


def unusable_shared_database(error: Exception) -> DatabaseError:
    # SQLAlchemy's own message has the statement's values in it.
    cause = getattr(error, "orig", type(error).__name__) if isinstance(error, SQLAlchemyError) else error
    return DatabaseError(
        f"Cannot use the database in {_VARIABLE}: {one_line(redact(str(cause))).rstrip('.')}.",
        "Check the address, that the server is running, and that the user may create tables and a schema.",
    )


def unusable_database(file: Path, error: Exception, *, loses: str) -> DatabaseError:
    cause = error if isinstance(error, sqlite3.Error | OSError) else getattr(error, "orig", None)
    is_damaged = getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
    return DatabaseError(
        f"Cannot use {file}: {one_line(str(cause or type(error).__name__))}.",
        f"It is damaged. Restore it, or move it away with its -wal and -shm files, which loses {loses}."
        if is_damaged
        else "Check the free space, and the file's permissions.",
    )


def sqlite_url(file: Path) -> sqlalchemy.URL:
    """Left to themselves, the libraries would make a file that anyone can read, with no write-ahead log."""
    try:
        if not file.exists() or not file.stat().st_size:
            file.touch(mode=0o600)
            with contextlib.closing(sqlite3.connect(file, timeout=30)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
    except (sqlite3.Error, OSError) as error:
        raise unusable_database(file, error, loses="nothing") from None
    return sqlalchemy.URL.create("sqlite", database=str(file))

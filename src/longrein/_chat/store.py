"""The chat's own database: what came in, what must go out, and what each conversation has chosen."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longrein._core import database
from longrein._service.database import unusable_database

_KEPT = 30 * 86400
_MIGRATIONS = (
    (
        """CREATE TABLE inbox (
            number INTEGER PRIMARY KEY,
            key TEXT NOT NULL UNIQUE,
            conversation TEXT NOT NULL,
            stage TEXT NOT NULL DEFAULT 'new',
            incoming TEXT,
            at REAL NOT NULL
        )""",
        "CREATE INDEX inbox_waiting ON inbox (conversation, number) WHERE incoming IS NOT NULL",
        """CREATE TABLE outbox (
            number INTEGER PRIMARY KEY,
            key TEXT NOT NULL UNIQUE,
            chat INTEGER NOT NULL,
            outgoing TEXT,
            message_id INTEGER,
            at REAL NOT NULL
        )""",
        "CREATE INDEX outbox_waiting ON outbox (chat, number) WHERE outgoing IS NOT NULL",
        """CREATE TABLE buttons (
            token TEXT PRIMARY KEY,
            chat INTEGER NOT NULL,
            family TEXT NOT NULL,
            action TEXT NOT NULL,
            used_by TEXT,
            at REAL NOT NULL
        )""",
        "CREATE INDEX buttons_by_family ON buttons (family)",
        "CREATE TABLE choices (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
)


class ChatStore:
    def __init__(self, state: Path) -> None:
        file = state / "chat.db"
        try:
            file.touch(mode=0o600)
            self._database = database.connect(file, _MIGRATIONS)
        except (sqlite3.Error, OSError) as error:
            raise unusable_database(file, error, loses="unsent messages and each chat's choices") from None
        self._database.execute("PRAGMA synchronous = FULL")  # What is acknowledged must outlast a power cut.

    def close(self) -> None:
        self._database.close()

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._database.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """One transaction. Nothing in the block may be awaited."""
        if self._database.in_transaction:
            yield
            return
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def choice(self, *name: object) -> Any:
        rows = self.rows("SELECT value FROM choices WHERE name = ?", _name(name))
        return json.loads(rows[0][0]) if rows else None

    def choices(self, first: str) -> dict[str, Any]:
        """Those with a name of two parts, by the second."""
        start = _name((first, ""))[:-2]
        rows = self.rows("SELECT name, value FROM choices WHERE substr(name, 1, ?) = ?", len(start), start)
        return {json.loads(name)[1]: json.loads(value) for name, value in rows}

    def choose(self, *name: object, value: object) -> None:
        if value is None:
            self.rows("DELETE FROM choices WHERE name = ?", _name(name))
        else:
            self.rows("INSERT OR REPLACE INTO choices VALUES (?, ?)", _name(name), json.dumps(value))

    def prune(self) -> None:
        for table, condition in (("inbox", "incoming IS NULL"), ("outbox", "1"), ("buttons", "1")):
            self.rows(f"DELETE FROM {table} WHERE {condition} AND at < ?", time.time() - _KEPT)


def _name(parts: tuple[object, ...]) -> str:
    return json.dumps([str(part) for part in parts])

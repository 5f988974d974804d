"""The chats' database: what came in, what must go out, and what each conversation has chosen."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from longrein._channels.chat.migrations import MIGRATIONS
from longrein._core.disk import database
from longrein._service.queue.database import unusable_database

_KEPT = 30 * 86400


class ChatChoice(NamedTuple):
    """Something that is set from the chat, and where it applies. An empty field does not narrow that."""

    name: Literal["project", "agent", "model", "cleared-by", "planning", "muted-until"]
    conversation: str = ""
    project: str = ""
    agent: str = ""


class ChatStore:
    def __init__(self, state: Path) -> None:
        file = state / "chat.db"
        try:
            if not file.exists():
                file.touch(mode=0o600)
            self._database = database.connect(file, MIGRATIONS)
        except (sqlite3.Error, OSError) as error:
            raise unusable_database(file, error, loses="unsent messages and each chat's choices") from None
        self._database.execute("PRAGMA synchronous = FULL")  # What is acknowledged must outlast a power cut.

    def close(self) -> None:
        self._database.close()

    def rows(self, statement: str, *values: object) -> list[Any]:
        return self._database.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(statement, *values)), None)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Nothing in the block may be awaited. Inside another, it is a part of that one."""
        if self._database.in_transaction:
            yield
            return
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def chosen(self, choice: ChatChoice) -> str | None:
        query = "SELECT value FROM choices WHERE (name, conversation, project, agent) = (?, ?, ?, ?)"
        value: str | None = self.value(query, *choice)
        return value

    def choose(self, choice: ChatChoice, value: str | None) -> None:
        if value is None:
            self.rows(
                "DELETE FROM choices WHERE (name, conversation, project, agent) = (?, ?, ?, ?)", *choice
            )
        else:
            self.rows("INSERT OR REPLACE INTO choices VALUES (?, ?, ?, ?, ?)", *choice, value)

    def prune(self) -> None:
        before = time.time() - _KEPT
        self.rows("DELETE FROM inbox WHERE incoming IS NULL AND at < ?", before)
        self.rows("DELETE FROM outbox WHERE at < ?", before)
        self.rows("DELETE FROM buttons WHERE at < ?", before)

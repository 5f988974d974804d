"""Where conversations are kept. The application owns the store, and decides who may use which id."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Protocol

from longrein._core.concurrency import call
from longrein._core.disk import database
from longrein.ai._model.contract import RunContext
from longrein.ai._model.messages import Message

_MIGRATIONS = (
    (
        """CREATE TABLE turns (
            number INTEGER PRIMARY KEY,
            conversation TEXT NOT NULL,
            created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
            messages TEXT NOT NULL
        )""",
        "CREATE INDEX turns_by_conversation ON turns (conversation, number)",
    ),
)


class ConversationStore(Protocol):
    """Where an application keeps its conversations. Each method may be plain or async."""

    def load(
        self, conversation: str, context: RunContext, /
    ) -> Sequence[Message] | Awaitable[Sequence[Message]]:
        """Oldest first; empty for an id that is new."""

    def append(
        self, conversation: str, turn: Sequence[Message], context: RunContext, /
    ) -> Awaitable[None] | None:
        """All of the turn or none. It is called once, and only for a run that succeeded."""


class InMemoryStore:
    """Keeps conversations until the process ends."""

    def __init__(self) -> None:
        self._conversations: dict[str, list[Message]] = {}

    async def load(self, conversation: str, context: RunContext | None = None) -> list[Message]:
        return list(self._conversations.get(conversation, ()))

    async def append(
        self, conversation: str, turn: Sequence[Message], context: RunContext | None = None
    ) -> None:
        self._conversations.setdefault(conversation, []).extend(turn)

    async def delete(self, conversation: str) -> None:
        self._conversations.pop(conversation, None)


class SqliteStore:
    """Keeps conversations in a SQLite file of its own, which any number of processes may share."""

    def __init__(self, file: str | os.PathLike[str]) -> None:
        self._file = Path(file).expanduser().absolute()

    async def load(self, conversation: str, context: RunContext | None = None) -> list[Message]:
        query = "SELECT messages FROM turns WHERE conversation = ? ORDER BY number"
        rows = await self._execute(query, [conversation], None)
        return [Message.from_dict(message) for row in rows for message in json.loads(row[0])]

    async def append(
        self, conversation: str, turn: Sequence[Message], context: RunContext | None = None
    ) -> None:
        messages = json.dumps([message.to_dict() for message in turn])
        await self._execute(
            "INSERT INTO turns (conversation, messages) VALUES (?, ?)", [conversation, messages], context
        )

    async def delete(self, conversation: str) -> None:
        await self._execute("DELETE FROM turns WHERE conversation = ?", [conversation], None)

    async def _execute(
        self, statement: str, values: Sequence[str], context: RunContext | None
    ) -> list[sqlite3.Row]:
        def work(file: Path) -> list[sqlite3.Row]:
            file.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                file.touch(mode=0o600, exist_ok=False)
            with contextlib.closing(database.connect(file, _MIGRATIONS)) as connection:
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("BEGIN")
                rows = connection.execute(statement, values).fetchall()
                # The run may have ended while this waited for the file.
                connection.execute("ROLLBACK" if context and context.cancelled.is_set() else "COMMIT")
                return rows

        return await call(work, self._file)

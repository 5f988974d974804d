"""One project's memory: a SQLite file that any number of processes may use at once."""

import contextlib
import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from longrein._core.disk import database
from longrein._core.errors import LongreinError
from longrein.memory._model.contract import Item
from longrein.memory._model.dates import timestamp
from longrein.memory._search.words import hidden_words

THREAD_SHIFT = 28
"""An item's key is its thread's number, then this many bits of its place there. Search finds an item's
neighbours and thread by arithmetic. The keys of items without a thread are less than all of those."""

_MIGRATIONS = (
    (
        """CREATE TABLE items (
            key INTEGER PRIMARY KEY,
            source TEXT NOT NULL,
            id TEXT NOT NULL,
            version BLOB NOT NULL,
            kind TEXT NOT NULL,
            occurred_at TEXT,
            title TEXT NOT NULL,
            text TEXT NOT NULL,
            hidden TEXT NOT NULL,
            files TEXT NOT NULL,
            details TEXT NOT NULL,
            UNIQUE (source, id)
        )""",
        """CREATE VIRTUAL TABLE words USING fts5 (
            title, text, hidden,
            content = items, content_rowid = key, tokenize = 'porter unicode61 remove_diacritics 2'
        )""",
        "CREATE TABLE threads (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE)",
        "CREATE TABLE sources (id TEXT PRIMARY KEY, items INTEGER NOT NULL DEFAULT 0, cursor TEXT)",
        """CREATE TABLE forgotten (
            digest BLOB NOT NULL, item BLOB NOT NULL, share REAL NOT NULL, PRIMARY KEY (digest, item)
        ) WITHOUT ROWID""",
    ),
    (
        # Combining marks become a part of their word.
        "DROP TABLE words",
        """CREATE VIRTUAL TABLE words USING fts5 (
            title, text, hidden, content = items, content_rowid = key,
            tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co Mn Mc'"
        )""",
        # While it has a row, `hidden` and `words` are yet to be made again, which SQL alone cannot do.
        "CREATE TABLE stale_index AS SELECT 1 AS stale",
    ),
)


class MemoryStore:
    def __init__(self, file: Path) -> None:
        self.file = file
        with self.explained():
            self._database = database.connect(file, _MIGRATIONS)
            self._database.row_factory = None
            self._database.execute("PRAGMA secure_delete = ON")
            if self.value("SELECT 1 FROM stale_index"):
                self._index_again()

    def close(self) -> None:
        self._database.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> object:
        row = self._database.execute(query, values).fetchone()
        return row[0] if row else None

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            remedy = (
                "Move that file away and sync again, which restores all but notes and imports."
                if damaged
                else "Check the free space and the file's permissions, and try again."
            )
            raise LongreinError(
                f"Cannot use the memory in {self.file}: {error}.", remedy, code="memory"
            ) from None

    @contextlib.contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        with self.explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def counts(self) -> dict[str, int]:
        with self.explained():
            return dict(self.rows("SELECT id, items FROM sources"))

    def cursor_of(self, source: str) -> str | None:
        cursor = self.value("SELECT cursor FROM sources WHERE id = ?", source)
        return json.loads(cursor) if isinstance(cursor, str) else None

    def ids(self, source: str, prefix: str = "") -> list[str]:
        query = "SELECT id FROM items WHERE source = ? AND id >= ? AND id < ?"
        return [row[0] for row in self.rows(query, source, prefix, prefix + "\U0010ffff")]

    def version_of(self, source: str, item_id: str) -> object:
        return self.value("SELECT version FROM items WHERE source = ? AND id = ?", source, item_id)

    def metadata_of(self, source: str, item_id: str) -> dict[str, Any] | None:
        details = self.value("SELECT details FROM items WHERE source = ? AND id = ?", source, item_id)
        return json.loads(details)[1] if isinstance(details, str) else None

    def write(
        self, source: str, items: Sequence[Item], withdrawn: Collection[str], cursor: str | None
    ) -> Counter[str]:
        """How many were added, updated and withdrawn."""
        with self.transaction(writing=True):
            going = self._existing(source, withdrawn)
            self._delete(key for key, _ in going.values())
            latest = {item.id: (item, version_of(item)) for item in items}
            old = self._existing(source, latest)
            changed = [(item, new) for item, new in latest.values() if old.get(item.id, (0, b""))[1] != new]
            replaced = {item.id: old[item.id][0] for item, _ in changed if item.id in old}
            keys = self._keys(source, [item for item, _ in changed], replaced)
            self._delete(replaced.values())
            self._insert(sorted(_row(key, source, *entry) for key, entry in zip(keys, changed, strict=True)))
            added = len(changed) - len(replaced)
            self._account(source, added - len(going), cursor)
        return Counter(added=added, updated=len(replaced), withdrawn=len(going))

    def remove(self, source: str, key: int) -> None:
        """Within a transaction."""
        self._delete([key])
        self._account(source, -1, None)

    def _index_again(self) -> None:
        """All or nothing, so whoever opens the file next does it if this process is killed."""

        def hidden(title: str, text: str, when: str | None, files: str) -> str:
            return hidden_words(f"{title} {text}", when, paths_in(files))

        self._database.create_function("hidden_words", 4, hidden)
        with self.transaction(writing=True):
            if self._database.execute("DELETE FROM stale_index").rowcount:  # Or another process was first.
                self.rows("UPDATE items SET hidden = hidden_words(title, text, occurred_at, files)")
                self.rows("INSERT INTO words (words) VALUES ('rebuild')")

    def _existing(self, source: str, ids: Iterable[str]) -> dict[str, tuple[int, bytes]]:
        query = (
            "SELECT id, key, version FROM items WHERE source = ? AND id IN (SELECT value FROM json_each(?))"
        )
        return {row[0]: (row[1], row[2]) for row in self.rows(query, source, json.dumps(list(ids)))}

    def _keys(self, source: str, items: Sequence[Item], earlier: dict[str, int]) -> list[int]:
        """An item that changed keeps its place, unless it moved to another thread."""
        last: dict[str | None, int] = {}
        keys = []
        for item in items:
            if item.thread not in last:
                first = self._thread_number(source, item.thread) << THREAD_SHIFT
                query = "SELECT key FROM items WHERE key BETWEEN ? AND ? ORDER BY key DESC LIMIT 1"
                found = self.rows(query, first, first + (1 << THREAD_SHIFT) - 1)
                last[item.thread] = found[0][0] if found else first
            key = earlier.get(item.id)
            if key is None or key >> THREAD_SHIFT != last[item.thread] >> THREAD_SHIFT:
                key = last[item.thread] = last[item.thread] + 1
            keys.append(key)
        return keys

    def _thread_number(self, source: str, name: str | None) -> int:
        if name is None:
            return 0
        thread = digest("thread", source, name)
        self.rows("INSERT OR IGNORE INTO threads (digest) VALUES (?)", thread)
        return int(self.rows("SELECT number FROM threads WHERE digest = ?", thread)[0][0])

    def _insert(self, rows: Sequence[tuple[object, ...]]) -> None:
        """In the order of their keys, or FTS5 writes a segment for each."""
        self._database.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._database.executemany(
            "INSERT INTO words (rowid, title, text, hidden) VALUES (?, ?, ?, ?)",
            [(row[0], *row[6:9]) for row in rows],
        )

    def _delete(self, keys: Iterable[int]) -> None:
        rows = [(key,) for key in sorted(keys)]
        self._database.executemany("DELETE FROM words WHERE rowid = ?", rows)
        self._database.executemany("DELETE FROM items WHERE key = ?", rows)

    def _account(self, source: str, more: int, cursor: str | None) -> None:
        self.rows(
            "INSERT INTO sources VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET items = items + excluded.items, cursor = coalesce(excluded.cursor, cursor)",
            source,
            more,
            None if cursor is None else json.dumps(cursor),
        )


def version_of(item: Item) -> bytes:
    """Its evidence is left out: a line that only moved is not news."""
    facts = (item.kind, item.title, item.text, item.thread or "", item.occurred_at or "", *item.files)
    return digest(*facts, repr(dict(item.metadata)))


def paths_in(files: str) -> tuple[str, ...]:
    """From the column of that name."""
    return tuple(path[:-1] for path in files.split("\n")[1:])


def digest(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=12).digest()


def _row(key: int, source: str, item: Item, version: bytes) -> tuple[object, ...]:
    when = timestamp(item.occurred_at) if item.occurred_at else None
    details = ([(evidence.kind, evidence.reference) for evidence in item.evidence], dict(item.metadata))
    hidden = hidden_words(f"{item.title} {item.text}", when, item.files)
    files = "".join(f"\n{path}/" for path in item.files)  # So that one test finds a file or a folder.
    return (
        key,
        source,
        item.id,
        version,
        item.kind,
        when,
        item.title,
        item.text,
        hidden,
        files,
        json.dumps(details),
    )

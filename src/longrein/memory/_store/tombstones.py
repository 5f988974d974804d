"""Wiping an item, and knowing it again by hashes of its id and its lines."""

from collections import Counter
from collections.abc import Sequence

from longrein._core.errors import LongreinError
from longrein.memory._model.contract import Item
from longrein.memory._store.database import THREAD_SHIFT, MemoryStore, digest

_TELLING_LENGTH = 24
_COPIES_NAMED = 20


def forget(store: MemoryStore, source: str, item_id: str) -> list[str]:
    """Leaves no page of the file or of its log with the item's words. Returns the items that quote it."""
    copies = []
    with store.transaction(writing=True):
        for key, text in store.rows(
            "SELECT key, text FROM items WHERE source = ? AND id = ?", source, item_id
        ):
            store.remove(source, key)
            lines, name = _lines(source, text, key >> THREAD_SHIFT > 0), digest("id", source, item_id)
            for mark, share in {
                name: 1.0,
                **{line: size / lines.total() for line, size in lines.items()},
            }.items():
                store.rows("INSERT OR REPLACE INTO forgotten VALUES (?, ?, ?)", mark, name, share)
            query = "SELECT source || ':' || id FROM items WHERE instr(text, ?) LIMIT ?"
            copies = [
                row[0] for row in store.rows(query, max(text.splitlines(), key=len).strip(), _COPIES_NAMED)
            ]
        # FTS5 only marks what is deleted, until it merges the segments that hold it.
        store.rows("INSERT INTO words (words) VALUES ('rebuild')")
    with store.explained():
        store.rows("VACUUM")
        if store.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise LongreinError(
                f"It is forgotten, but a reader keeps an old copy in {store.file}-wal.",
                "That goes when the last program that uses this memory ends.",
                code="busy",
            )
    return copies


def among_forgotten(store: MemoryStore, source: str, items: Sequence[Item]) -> set[str]:
    """The ids of those that were forgotten. A rebase or an edit gives the same words another id."""
    if not store.value("SELECT 1 FROM forgotten"):
        return set()
    return {item.id for item in items if _forgotten_as(store, source, item)}


def unforget(store: MemoryStore, source: str, item: Item) -> None:
    with store.transaction(writing=True):
        for name in _forgotten_as(store, source, item):
            store.rows("DELETE FROM forgotten WHERE item = ?", name)


def _forgotten_as(store: MemoryStore, source: str, item: Item) -> list[bytes]:
    shares: dict[bytes, float] = {}
    for mark in (digest("id", source, item.id), *_lines(source, item.text, item.thread is not None)):
        for name, share in store.rows("SELECT item, share FROM forgotten WHERE digest = ?", mark):
            shares[name] = shares.get(name, 0) + share
    return [name for name, share in shares.items() if share > 0.75]


def _lines(source: str, text: str, in_a_thread: bool) -> Counter[bytes]:
    """Each line's hash and length. A short text counts only whole, and "Yes" in a conversation not at all."""
    if len(text) < _TELLING_LENGTH:
        return Counter() if in_a_thread else Counter({digest("whole", source, text): 1})
    lines = filter(None, map(str.strip, text.splitlines()))
    return Counter({digest("line", source, line): len(line) for line in lines})

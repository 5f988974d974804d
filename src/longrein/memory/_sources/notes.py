"""Notes, which exist nowhere but in memory."""

import hashlib
import time
from collections.abc import AsyncIterator, Mapping, Sequence

from longrein.memory._model.contract import Definition, Evidence, Item, Page, PageRequest
from longrein.memory._model.dates import timestamp
from longrein.memory._model.privacy import sanitize
from longrein.memory._store.database import MemoryStore

NOTE_LIMIT = 100_000
MOST_PINNED, PINNED_LIMIT = 10, 2000
"""Notes, and characters in all. Every session pays for them, and none is ever cut short."""


def note(text: str, files: Sequence[str] = ()) -> Item:
    text, now = sanitize(sanitize(text).strip()), time.time()
    return Item(
        id=hashlib.sha256(text.encode()).hexdigest()[:10],
        kind="note",
        text=text,
        files=files,
        occurred_at=timestamp(now),
        evidence=(Evidence(kind="note", reference=f"added {timestamp(now)}"),),
        cursor=f"{now:018.6f}",
    )


def is_pinned(source: str, metadata: Mapping[str, object]) -> bool:
    """Any other source may declare such a key too."""
    return source == "notes" and metadata.get("pinned") is True


def pinned_keys(store: MemoryStore) -> list[int]:
    query = "SELECT key FROM items WHERE source = 'notes' AND json_extract(details, '$[1].pinned')"
    return sorted(key for (key,) in store.rows(query))


class Notes:
    definition = Definition(
        id="notes",
        label="Notes",
        description="What you or an agent asked to have remembered.",
        privacy="private",
        modes=("incremental",),
        cursor="timestamp",
        metadata={"pinned": "True for a note that every session is given."},
        transformations={"redaction": "Secrets are removed."},
    )

    def __init__(self, written: Sequence[Item] = ()) -> None:
        self._written = written

    async def read(self, request: PageRequest) -> AsyncIterator[Page]:
        new = [item for item in self._written if not request.stored.holds(item)]
        for start in range(0, len(new), request.limit):
            items = new[start : start + request.limit]
            yield Page(items=items, cursor=items[-1].cursor)


SOURCE = Notes()

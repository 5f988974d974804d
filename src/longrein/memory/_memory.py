"""A project's memory, from Python."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Self, TypeVar

from longrein._core.concurrency import block_on, call, together
from longrein._core.disk.state import state_folder
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import well_formed
from longrein._git.repository import project_of
from longrein.memory._model.contract import Item, Source
from longrein.memory._model.dates import timestamp
from longrein.memory._model.ids import find, is_certain, shortened
from longrein.memory._model.privacy import is_sensitive, sanitize
from longrein.memory._model.project import MemoryProject, open_store
from longrein.memory._registry import choose_sources
from longrein.memory._search.engine import Filter, Hit, Search, hits
from longrein.memory._search.query import parse
from longrein.memory._sources.jsonl import JsonLines
from longrein.memory._sources.notes import (
    MOST_PINNED,
    NOTE_LIMIT,
    PINNED_LIMIT,
    Notes,
    is_pinned,
    note,
    pinned_keys,
)
from longrein.memory._store.sync import Sync, Synced
from longrein.memory._store.tombstones import forget, unforget

_T = TypeVar("_T")

_MOST_HITS = 10_000


class Memory:
    """A project's memory. Get it from `Memory.open`, and use it in that thread.

    Any number may be open at once, in any number of processes.
    """

    def __init__(self, _root: Path, _state: Path, /) -> None:
        self._root = _root
        self._store = open_store(_state, _root)
        self.file = self._store.file
        """The SQLite file that holds it."""

    @classmethod
    def open(cls, project: str | os.PathLike[str] = ".") -> Self:
        """The memory of the repository that holds this folder; outside git, that of the folder."""
        return cls(block_on(project_of(project)), state_folder())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        sources: Sequence[str] = (),
        since: str | date | None = None,
        until: str | date | None = None,
        file: str | os.PathLike[str] | None = None,
    ) -> list[Hit]:
        """The best first. With an empty query and a filter, the newest first."""
        if limit < 1:
            raise UsageError(f"Cannot return {limit} hits.", "Give a limit of 1 or more.")
        limit = min(limit, _MOST_HITS)
        only = Filter(
            sources=[sources] if isinstance(sources, str) else list(sources),
            since=_bound(since, "since"),
            until=_bound(until, "until"),
            file=None if file is None else self._relative(file),
        )
        with self._store.transaction(writing=False):
            search = Search(self._store, parse(query))
            browsing = not query.strip() and only.conditions()[0]
            scores = dict.fromkeys(search.newest(limit, only)) if browsing else search.ranked(limit, only)
            return list(hits(self._store, scores).values())

    def get(self, id: str) -> Hit:  # noqa: A002 - named after the field
        """By its id, or by the start of it, with or without `SOURCE:`."""
        with self._store.transaction(writing=False):
            key = find(self._store, id)
            return hits(self._store, {key: None})[key]

    def add(self, text: str, *, files: Sequence[str | os.PathLike[str]] = (), pin: bool = False) -> Hit:
        """Remember a note. The same text twice is one note. Every session is given those that are pinned."""
        if len(text) > NOTE_LIMIT:
            raise UsageError(
                f"The note is over {NOTE_LIMIT:,} characters.", "Save it as a doc in the project."
            )
        if not sanitize(text).strip():
            raise UsageError("The note is empty.", "Say what should be remembered.")
        paths = map(self._relative, [files] if isinstance(files, str | os.PathLike) else files)
        item = note(text, [path for path in paths if path])
        with contextlib.suppress(UsageError):
            earlier = self.get(f"notes:{item.id}")
            if is_pinned(earlier.source, earlier.metadata) and not pin:
                return earlier  # Whoever may not pin it may not unpin it either, or add to it.
            item = replace(item, files=[*dict.fromkeys((*earlier.files, *item.files))])
        if pin:
            self._check_room_to_pin(item)
            item = replace(item, metadata={"pinned": True})
        unforget(self._store, "notes", item)
        self._sync_one(Notes([item]))
        return self.get(f"notes:{item.id}")

    def unpin(self, id: str) -> Hit:  # noqa: A002 - named after the field
        """It stays as a plain note, which is recalled where it fits."""
        hit = self.get(id)
        if not is_pinned(hit.source, hit.metadata):
            remedy = "`longrein memory search --source notes` marks those that are."
            raise UsageError(f"{shortened(hit.id)} is not a pinned note.", remedy)
        plain = replace(note(hit.text, hit.files), occurred_at=hit.occurred_at, evidence=hit.evidence)
        self._sync_one(Notes([replace(plain, id=hit.id.partition(":")[2])]))
        return self.get(hit.id)

    def import_file(self, file: str | os.PathLike[str]) -> Synced:
        """Read JSON Lines. Later syncs follow the file for as long as it exists."""
        path = Path(os.path.expanduser(file)).absolute()  # noqa: PTH111 - pathlib's raises on an unknown user
        if not path.exists() or path.is_dir():
            raise UsageError(f"There is no file {os.fspath(file)} to import.", "Check the path.")
        if is_sensitive(str(path)) or is_sensitive(str(path.resolve())):
            raise UsageError(f"{path.name} may hold secrets, by its name or folder.", "Import a copy of it.")
        source = JsonLines(path.resolve() if path.is_file() else path)
        synced = self._sync_one(source)
        if synced.skipped and not source.found:
            first = synced.skipped[0]
            raise UsageError(
                f"Nothing could be imported. {first.reference}: {first.reason}.",
                'Each line must be one JSON object, such as {"id": "1", "text": "…"}.',
            )
        return synced

    def sync(self, sources: Iterable[str | Source] | None = None, *, full: bool = False) -> list[Synced]:
        """Store what is new. `full` reads everything again, from the sources that can give a snapshot."""
        project = MemoryProject(self._root)
        syncs = [Sync(self._store, project, source, full=full) for source in choose_sources(sources)]
        return block_on(together(sync.run() for sync in syncs))

    def forget(self, id: str) -> list[str]:  # noqa: A002 - named after the field
        """Wipe an item from the file. No sync or import brings it back. Returns the ids that quote it."""
        if not is_certain(id, (hit := self.get(id)).id):
            remedy = f"Did you mean {shortened(hit.id)}?"
            raise UsageError(f"No item has the id {id!r}.", remedy, code="unknown-item")
        return forget(self._store, hit.source, hit.id.partition(":")[2])

    def counts(self) -> dict[str, int]:
        """How many items there are from each source."""
        return self._store.counts()

    def _check_room_to_pin(self, item: Item) -> None:
        with self._store.transaction(writing=False):
            pinned = hits(self._store, dict.fromkeys(pinned_keys(self._store))).values()
        others = {hit.id: len(hit.text) for hit in pinned if hit.id != f"notes:{item.id}"}
        count, size = len(others) + 1, sum(others.values()) + len(item.text)
        if count > MOST_PINNED or size > PINNED_LIMIT:
            raise UsageError(
                f"Nothing was added: at most {MOST_PINNED} notes of {PINNED_LIMIT:,} characters in all "
                f"can be pinned, and this would make {count} of {size:,}.",
                "Shorten it, or add it without pinning."
                if len(item.text) > PINNED_LIMIT
                else f"Make room with `longrein memory unpin ID`. These are pinned: {', '.join(others)}.",
            )

    def _sync_one(self, source: Source) -> Synced:
        (synced,) = self.sync([source])
        if synced.error:
            raise LongreinError(synced.error.message, code=synced.error.code)
        return synced

    def _relative(self, file: str | os.PathLike[str]) -> str:
        whole = Path(os.path.normpath(self._root / file))
        if not whole.is_relative_to(self._root):  # It may lead into the project through a link.
            whole = Path(os.path.realpath(whole))
        path = os.path.relpath(whole, self._root)
        return "" if path == "." else well_formed(path)


async def with_memory(root: Path, state: Path, function: Callable[[Memory], _T]) -> _T:
    """Calls it in a thread, for callers that have an event loop."""

    def work(root: Path) -> _T:
        with Memory(root, state) as memory:
            return function(memory)

    return await call(work, root)


def _bound(value: str | date | None, name: str) -> str | None:
    """Both ends count: until a day, month or year means until it is over."""
    if value is None:
        return None
    text = value if isinstance(value, str) else value.isoformat()
    if (moment := timestamp(text)) is None:
        raise UsageError(
            f"{name} is {value!r}, which is not a date, or could be either of two.", "Write it as 2026-03-01."
        )
    if name == "since" or isinstance(value, datetime) or ":" in text or not moment.endswith("T00:00:00Z"):
        return moment
    fields = 3 if re.fullmatch(r"\d{8}", text) else len(re.findall(r"\w+", text))
    period = moment[: {1: len("2026"), 2: len("2026-03")}.get(fields, len("2026-03-01"))]
    return period + "~"  # Sorts after every time in the period.

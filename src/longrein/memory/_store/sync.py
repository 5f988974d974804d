"""Bringing what a source has into the store, page by page."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Mapping
from dataclasses import dataclass

from longrein._core.disk import locks
from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._core.values import Reason, reason_for
from longrein.memory._model.contract import Item, Mode, Page, PageRequest, Skipped, Source
from longrein.memory._model.privacy import sanitize, sanitized
from longrein.memory._model.project import MemoryProject
from longrein.memory._model.validation import fault_of_item, fault_of_page
from longrein.memory._store.database import MemoryStore, version_of
from longrein.memory._store.tombstones import among_forgotten

PAGE_SIZE = 1000
_SKIPS_LISTED = 1000
_POLL = 0.02


@dataclass(frozen=True, kw_only=True)
class Synced:
    """What one source's sync did."""

    source: str
    added: int
    updated: int
    withdrawn: int
    skipped: tuple[Skipped, ...]
    error: Reason | None
    """Why it stopped early. The pages before that are stored, and other sources go on."""


class _StoredItems:
    def __init__(self, store: MemoryStore | None, source: str) -> None:
        self._store = store if store and source in store.counts() else None
        self._source = source

    def ids(self, prefix: str = "") -> Collection[str]:
        return self._store.ids(self._source, sanitize(prefix)) if self._store else ()

    def holds(self, item: Item) -> bool:
        if self._store is None or sanitize(item.id) != item.id:
            return False
        return self._store.version_of(self._source, item.id) == version_of(sanitized(item))

    def metadata(self, item_id: str) -> Mapping[str, object] | None:
        return self._store.metadata_of(self._source, item_id) if self._store else None


class Sync:
    def __init__(
        self, store: MemoryStore, project: MemoryProject, source: Source, *, full: bool = False
    ) -> None:
        self._store = store
        self._project = project
        self._source = source
        self._id, modes = source.definition.id, source.definition.modes
        self._mode: Mode = (
            "snapshot" if "snapshot" in modes and (full or len(set(modes)) == 1) else "incremental"
        )
        self._counts = Counter[str]()
        self._skipped: list[Skipped] = []

    async def run(self, on_slow: Callable[[], None] = lambda: None) -> Synced:
        """`on_slow` hears when there is much to do, or another process is doing it."""
        error = None
        try:
            async with self._alone(on_slow):
                with self._store.explained():
                    await self._import(on_slow)
        except LongreinError as failure:
            error = reason_for(failure)
        except Exception as failure:
            message = one_line(sanitize(f"The source {self._id} failed: {failure!r}."), 400)
            error = Reason(code="source", message=message)
        if unlisted := self._counts["skipped"] - len(self._skipped):
            self._skipped.append(Skipped(reference=f"{unlisted:,} more", reason="too many to list"))
        added, updated, withdrawn = (self._counts[name] for name in ("added", "updated", "withdrawn"))
        return Synced(
            source=self._id,
            added=added,
            updated=updated,
            withdrawn=withdrawn,
            skipped=tuple(self._skipped),
            error=error,
        )

    async def _import(self, on_slow: Callable[[], None]) -> None:
        store, snapshot = self._store, self._mode == "snapshot"
        request = PageRequest(
            project=self._project.root,
            mode=self._mode,
            cursor=None if snapshot else store.cursor_of(self._id),
            limit=PAGE_SIZE,
            stored=_StoredItems(None if snapshot else store, self._id),
            files=self._project.files,
        )
        absent = set(store.ids(self._id)) if snapshot else set()
        pages = self._source.read(request)
        async with (
            contextlib.aclosing(pages) if isinstance(pages, AsyncGenerator) else contextlib.nullcontext()
        ):
            async for page in pages:
                items = self._accepted(page)
                self._counts += store.write(self._id, items, page.withdrawn, page.cursor)
                absent.difference_update(item.id for item in items)
                if len(page.items) >= PAGE_SIZE:
                    on_slow()
                await asyncio.sleep(0)  # The place to be cancelled.
        if absent:
            self._counts += store.write(self._id, (), absent, None)

    def _accepted(self, page: Page) -> list[Item]:
        if fault := fault_of_page(page):
            raise LongreinError(
                f"The source {self._id} is broken: {fault}.", "Tell its author.", code="source"
            )
        for skipped in page.skipped:
            self._skip(skipped.reference, skipped.reason)
        definition, accepted = self._source.definition, []
        for item in page.items:
            if fault := fault_of_item(item, definition):
                self._skip(str(item.id), fault)
            else:
                accepted.append(sanitized(item))
        forgotten = among_forgotten(self._store, self._id, accepted)
        for item_id in sorted(forgotten):
            self._skip(item_id, "it was forgotten")
        return [item for item in accepted if item.id not in forgotten]

    def _skip(self, reference: str, reason: str) -> None:
        self._counts["skipped"] += 1
        if len(self._skipped) < _SKIPS_LISTED:
            self._skipped.append(Skipped(reference=sanitize(reference)[:500], reason=sanitize(reason)[:500]))

    @contextlib.asynccontextmanager
    async def _alone(self, on_slow: Callable[[], None]) -> AsyncIterator[None]:
        """Two imports of one source could store an older text under a newer cursor."""
        file = self._store.file.with_suffix(f".{self._id}.lock")
        file.touch()
        while True:
            with locks.try_lock(file) as acquired:
                if acquired:
                    yield
                    return
            on_slow()
            await asyncio.sleep(_POLL)

"""Memory for callers that have an event loop, and must not be held up by it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from longrein._core.concurrency import call, settled, together, uninterrupted
from longrein.memory._model.contract import Source
from longrein.memory._model.project import MemoryProject, open_store
from longrein.memory._store.database import MemoryStore
from longrein.memory._store.sync import Sync, Synced

_T = TypeVar("_T")

_GRACE = 1.0
PATIENCE = 3.0
"""Seconds. Only a source that is stuck costs this much: one that is merely large is not waited for."""


async def with_store(root: Path, state: Path, function: Callable[[MemoryStore], _T]) -> _T:
    def work(root: Path) -> _T:
        with contextlib.closing(open_store(state, root)) as store:
            return function(store)

    return await call(work, root)


class BackgroundSync:
    """A sync in a thread of its own. What it has stored when it is stopped stays, and the next goes on."""

    def __init__(self, root: Path, state: Path, sources: Sequence[Source]) -> None:
        self._loop = asyncio.get_running_loop()
        self._project = MemoryProject(root)
        self._sources = sources
        self._awaited = {source.definition.id for source in sources}
        self._ready: asyncio.Future[None] = self._loop.create_future()
        self._cancel: Callable[[], object] | None = None
        self._stopped = False
        self.finished: list[Synced] = []
        self._running = asyncio.create_task(with_store(root, state, lambda s: asyncio.run(self._sync(s))))
        self._running.add_done_callback(lambda _: self._become_ready())

    @property
    def running(self) -> bool:
        return not self._running.done()

    async def ready(self) -> bool:
        """Waits until each source is up to date or has much to do. False if one is stuck."""
        in_time = await settled(self._ready, PATIENCE)
        if self._running.done():
            self._running.result()
        return in_time

    async def stop(self) -> None:
        self._stopped = True
        if self._cancel:
            with contextlib.suppress(RuntimeError):  # Its loop has closed.
                self._cancel()
        if await uninterrupted(settled(self._running, _GRACE)) and not self._running.cancelled():
            self._running.exception()  # `ready` has told of it, or nobody asked.
        self._running.cancel()

    async def _sync(self, store: MemoryStore) -> None:
        loop = asyncio.get_running_loop()
        work = asyncio.create_task(together(self._sync_one(store, source) for source in self._sources))
        self._cancel = lambda: loop.call_soon_threadsafe(work.cancel)
        if self._stopped:
            loop.call_soon(work.cancel)
        await asyncio.wait([work])

    async def _sync_one(self, store: MemoryStore, source: Source) -> None:
        def do_not_wait() -> None:
            self._awaited.discard(source.definition.id)
            if not self._awaited and not self._stopped:
                self._loop.call_soon_threadsafe(self._become_ready)

        self.finished.append(await Sync(store, self._project, source).run(on_slow=do_not_wait))
        do_not_wait()

    def _become_ready(self) -> None:
        if not self._ready.done():
            self._ready.set_result(None)


@contextlib.asynccontextmanager
async def syncing(root: Path, state: Path, sources: Sequence[Source]) -> AsyncIterator[BackgroundSync]:
    sync = BackgroundSync(root, state, sources)
    try:
        yield sync
    finally:
        await sync.stop()

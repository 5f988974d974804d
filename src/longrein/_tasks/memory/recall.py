"""A task's use of the project's memory. No fault here fails a task."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence

from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.memory.source import TaskSource, user_sources
from longrein._tasks.model.checkpoint import FailedTree
from longrein._tasks.model.events import MemoryRecalled
from longrein._tasks.model.report import Recalled
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree.tracker import Tracker
from longrein.memory import Hit
from longrein.memory._internal import PATIENCE, BackgroundSync, MemoryStore, recall, syncing, with_store
from longrein.verify import Failure, Verification

_FAILURES_LOOKED_UP = 3


class TaskMemory:
    def __init__(self, launch: Launch, store: TaskStore, recorder: Recorder) -> None:
        self._launch = launch
        self._store = store
        self._recorder = recorder
        self._place = launch.root, launch.state.folder
        self._sync: BackgroundSync | None = None
        self._known: set[str] | None = None
        """What the agent has been told in its session, or was there for. None until that is looked up."""

    @contextlib.asynccontextmanager
    async def syncing(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            async with self._harmless():
                sources = user_sources(self._launch.state.folder, self._launch.config.memory_sources)
                self._sync = await stack.enter_async_context(syncing(*self._place, sources))
            yield

    def new_session(self) -> None:
        self._known = None

    async def about_prompt(self, prompt: str) -> str:
        """What to put before the prompt; empty if nothing is relevant."""
        async with self._harmless():
            if self._sync:
                if not await self._sync.ready():
                    self._recorder.notice("memory", "Memory is busy, and may lack what is newest.")
                for error in filter(None, [synced.error for synced in self._sync.finished]):
                    self._recorder.notice("memory", f"Memory is not up to date. {error.message}")
        return await self._recall(lambda store, known: recall.relevant(store, prompt, without=known))

    async def about_failures(self, failures: Sequence[Failure]) -> str:
        new = [failure for failure in failures if not failure.preexisting] or failures
        signs = [(failure.test, failure.message) for failure in new[:_FAILURES_LOOKED_UP]]
        return await self._recall(lambda store, known: recall.lessons(store, signs, without=known))

    async def learn(self, tracker: Tracker, setbacks: Sequence[FailedTree], passed: Verification) -> None:
        from longrein._tasks.memory.lessons import lessons_of

        async with self._harmless():
            self._recorder.lessons = tuple(await lessons_of(setbacks, tracker.latest, passed, tracker.trees))

    async def remember(self) -> None:
        """The task's record, which has been saved."""
        async with self._harmless(), syncing(*self._place, [TaskSource(self._launch.state.folder)]) as sync:
            await sync.ready()

    async def _recall(self, find: Callable[[MemoryStore, set[str]], list[Hit]]) -> str:
        async with self._harmless():
            known = self._known_in_session()
            if found := await with_store(*self._place, lambda store: find(store, known)):
                known.update(hit.id for hit in found)
                items = tuple(Recalled(id=hit.id, kind=recall.kind_of(hit), title=hit.title) for hit in found)
                self._recorder.emit(MemoryRecalled(items=items))
            return recall.as_context(found)
        return ""

    def _known_in_session(self) -> set[str]:
        if self._known is None:
            session_id = self._launch.seat.options.session_id
            recalled = self._store.recalled_in(session_id) if session_id else {}
            self._known = {f"tasks:{task}" for task in recalled}.union(*recalled.values())
        return self._known

    @contextlib.asynccontextmanager
    async def _harmless(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(2 * PATIENCE):
                yield
        except Exception as error:
            said = str(error) if isinstance(error, LongreinError) else one_line(repr(error))
            self._recorder.notice("memory", f"The task goes on without memory. {said}")

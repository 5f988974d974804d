"""Which tasks are running now, in files that every process can see."""

import asyncio
import contextlib
from collections.abc import Iterator

from longrein._core.disk import locks
from longrein._process import family
from longrein._tasks.store.database import State

_POLL = 0.25


class Liveness:
    def __init__(self, state: State) -> None:
        self._state = state
        self._folder = state.folder / "running"

    def __contains__(self, task_id: str) -> bool:
        return locks.is_held(self._folder / task_id)

    def __iter__(self) -> Iterator[str]:
        return (file.name for file in self._folder.glob("*") if file.name in self)

    @contextlib.contextmanager
    def mark(self, task_id: str) -> Iterator[None]:
        """With a lock that dies with its process, so that readers can tell a task that was killed."""
        file = self._folder / task_id
        with self._state.explained():
            self._folder.mkdir(exist_ok=True)
            file.touch()
        with locks.try_lock(file):
            try:
                file.write_text(str(family.owner_mark()))
                yield
            finally:
                file.unlink(missing_ok=True)
                (self._folder / f"{task_id}.stop").unlink(missing_ok=True)

    def ask_to_stop(self, task_id: str) -> bool:
        """A signal would reach the whole of a program that runs tasks as a library."""
        if is_running := task_id in self:
            (self._folder / f"{task_id}.stop").touch()
        return is_running

    @contextlib.contextmanager
    def stoppable(self, task_id: str) -> Iterator[None]:
        """Cancel the calling coroutine once any process asks."""
        loop, caller = asyncio.get_running_loop(), asyncio.current_task()
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            if caller and (self._folder / f"{task_id}.stop").exists():
                caller.cancel()
            else:
                timer = loop.call_later(_POLL, look)

        timer = loop.call_later(_POLL, look)
        try:
            yield
        finally:
            timer.cancel()

    def take_abandoned(self) -> Iterator[tuple[str, int]]:
        """The tasks whose process died, once each, with the mark that its children bear."""
        for file in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if (mark := file.read_text()).isdigit() and not locks.is_held(file) and file.exists():
                    yield file.name, int(mark)
                    file.unlink()

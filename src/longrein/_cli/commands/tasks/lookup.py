"""`Tasks` for a command, with the daemon's queue if there is one."""

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.util import find_spec
from typing import TypeVar

from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import prepare, state_folder
from longrein._core.imports.extras import require_extra
from longrein._tasks.model.report import Report
from longrein._tasks.tasks import Tasks

_T = TypeVar("_T")


def on_tasks(work: Callable[[Tasks], Awaitable[_T]], *, needs_queue: bool = False) -> _T:
    async def run() -> _T:
        async with _opened(needs_queue) as tasks:
            return await work(tasks)

    return run_until_interrupted(run())


def on_task(
    task_id: str | None, folder: str, work: Callable[[Tasks, str], Awaitable[_T]]
) -> tuple[Report, _T]:
    """The task that is meant, as it was before, and what the work gives for its id."""

    async def find_and_work(tasks: Tasks) -> tuple[Report, _T]:
        report = await tasks.meant(task_id, folder)
        return report, await work(tasks, report.id)

    return on_tasks(find_and_work)


def queue_is_shared() -> bool:
    return bool(os.environ.get("LONGREIN_DATABASE_URL", "").strip())


@contextlib.asynccontextmanager
async def _opened(needs_queue: bool) -> AsyncIterator[Tasks]:
    state = state_folder()
    # Without the extra, a queue that another install left is no reason to hide this machine's own records.
    if not (needs_queue or queue_is_shared() or ((state / "queue.db").exists() and find_spec("sqlalchemy"))):
        yield Tasks(state)
        return
    require_extra("serve", "sqlalchemy")
    from longrein._config import Settings
    from longrein._service.queue.desk import open_desk

    async with open_desk(Settings(), prepare(state)) as desk:
        yield Tasks(state, desk)

"""The daemon's queue, for commands that must also work where there is none."""

import asyncio
import contextlib
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from longrein._cli.terminal.console import Console
from longrein._core.disk.state import prepare, state_folder
from longrein._core.imports.extras import require_extra
from longrein._tasks.model.report import Report

if TYPE_CHECKING:
    from longrein._service.queue.desk import Desk

_POLL = 0.25


async def reports(id_start: str, limit: int) -> list[Report]:
    return await (await desk()).jobs.reports(id_start, limit) if _has_queue() else []


async def stop(task_id: str) -> bool:
    return _has_queue() and await (await desk()).jobs.stop(task_id)


async def follow(task_id: str, console: Console) -> None:
    """Until it has ended. A task that is not the queue's shows nothing."""
    if not _has_queue():
        return
    jobs, shown = (await desk()).jobs, 0
    while standing := await jobs.standing(task_id):
        console.write(more := await jobs.log_from(task_id, shown))
        shown += len(more)
        if not standing.is_open:
            break
        await asyncio.sleep(_POLL)
    console.end_line()


def _has_queue() -> bool:
    if os.environ.get("LONGREIN_DATABASE_URL", "").strip():
        return True
    # Without the extra, a queue that another install left is no reason to hide this machine's own records.
    return (state_folder() / "queue.db").exists() and find_spec("sqlalchemy") is not None


async def desk() -> "Desk":
    """Opened once, and kept until the command ends: some look at the queue several times a second."""
    require_extra("serve", "sqlalchemy")
    from longrein._config import Settings
    from longrein._service.queue.database import Database
    from longrein._service.queue.desk import Desk

    context = click.get_current_context()
    if __name__ not in context.meta:
        database = context.with_resource(contextlib.closing(Database(prepare(state_folder()))))
        await database.prepare()
        context.meta[__name__] = Desk(database, Settings())
    opened: Desk = context.meta[__name__]
    return opened

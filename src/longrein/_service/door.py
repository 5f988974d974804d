"""`Tasks` for a command or a program, with the daemon's queue if there is one."""

import contextlib
import os
from collections.abc import AsyncIterator
from importlib.util import find_spec

from longrein._core.disk.state import prepare, state_folder
from longrein._core.imports.extras import require_extra
from longrein._tasks.tasks import Tasks


def queue_is_shared() -> bool:
    return bool(os.environ.get("LONGREIN_DATABASE_URL", "").strip())


@contextlib.asynccontextmanager
async def opened_tasks(*, needs_queue: bool = False) -> AsyncIterator[Tasks]:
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

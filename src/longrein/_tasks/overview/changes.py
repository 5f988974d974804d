"""Noticing, at next to no cost, that any process has written about a task."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import AsyncGenerator
from pathlib import Path

from longrein._core.disk.database import read_only

_TICK = 0.4
_WHILE_RUNNING = 2.0  # A task that is killed writes nothing, and nor does a worker on another machine.
_AT_REST = 30.0  # Ages move on.


async def moments_to_look(state: Path, *, is_shared: bool) -> AsyncGenerator[None, None]:
    """The first is now."""
    with contextlib.ExitStack() as stack:
        databases: dict[str, sqlite3.Connection] = {}
        seen, looked_at = None, 0.0
        while True:
            for name in {"tasks.db", "queue.db"} - databases.keys():
                if (state / name).exists():
                    databases[name] = stack.enter_context(read_only(state / name, timeout=5))
            versions = [each.execute("PRAGMA data_version").fetchone() for each in databases.values()]
            pause = _WHILE_RUNNING if is_shared or any(state.glob("running/*")) else _AT_REST
            if versions != seen or time.monotonic() - looked_at >= pause:
                seen, looked_at = versions, time.monotonic()
                yield
            await asyncio.sleep(_TICK)

"""Which workers are alive. Each holds a PostgreSQL lock on its id, which the server frees when it goes."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import Any

import psycopg

from longrein._core.concurrency import abandon, settled, uninterrupted
from longrein._core.errors import UsageError
from longrein._core.text import one_line
from longrein._service.queue.database import (
    CONNECTION_OPTIONS,
    LOCKS,
    SHARED_NAME,
    VERSION_QUERY,
    DatabaseError,
    refuse_if_newer,
    unusable_shared_database,
)

_BEAT = 0.5
_GRACE = 2.0
"""For a worker that has lost its connection to notice, and stop its tasks."""
_PATIENCE = 10.0
"""Cut off by the network, a worker gives up well before the server gives it up, after 25 s."""
_SERVER_SETTINGS = {
    "tcp_keepalives_idle": 10,
    "tcp_keepalives_interval": 5,
    "tcp_keepalives_count": 3,
    "tcp_user_timeout": 25_000,  # No keepalive is sent while an answer waits for its acknowledgement.
}

_WithWork = Callable[[], Awaitable[Collection[str]]]
_TakeOver = Callable[[str], Awaitable[None]]


class Membership:
    def __init__(self, connection: "psycopg.AsyncConnection[tuple[Any, ...]]", worker: str) -> None:
        self._connection = connection
        self._worker = worker
        self._gone_since: dict[str, float] = {}
        self._beat: asyncio.Task[int] | None = None

    async def join(self) -> None:
        for name, value in _SERVER_SETTINGS.items():
            await self._ask(f"SELECT set_config('{name}', '{value}', false)")
        if not await self._claim(self._worker):
            cause = f"A worker called {self._worker} is running."
            raise UsageError(cause, "Start this one again.", code="already-running")

    async def leave(self) -> None:
        if self._beat:
            await abandon(self._beat)
        await self._connection.close()

    async def watch(self, with_work: _WithWork, take_over: _TakeOver) -> None:
        """Raises when this worker's own lock may be lost, or a newer longrein has migrated the tables."""
        while True:
            # Not under a timeout: once cancelled, psycopg waits for the server, while our tasks run on.
            beat = self._beat = asyncio.create_task(self._look(with_work, take_over))
            if not await settled(beat, _PATIENCE) or beat.exception():
                why = one_line(str(beat.exception())).rstrip(".") if beat.done() else "no answer"
                remedy = "Other workers take its tasks over. Start it again."
                raise DatabaseError(f"The worker lost its database: {why}.", remedy)
            refuse_if_newer(beat.result(), SHARED_NAME)
            await asyncio.sleep(_BEAT)

    async def _look(self, with_work: _WithWork, take_over: _TakeOver) -> int:
        """Take over from the dead, and return the version of the tables."""
        version: int = await self._ask(VERSION_QUERY)
        for other in await self._dead_among({*await with_work()} - {self._worker}):
            if await self._claim(other):
                await take_over(other)
                await self._ask("SELECT pg_advisory_unlock(%s::int, %s::int)", LOCKS, lock_number(other))
        return version

    async def _claim(self, worker: str) -> bool:
        return bool(
            await self._ask("SELECT pg_try_advisory_lock(%s::int, %s::int)", LOCKS, lock_number(worker))
        )

    async def _dead_among(self, workers: Collection[str]) -> list[str]:
        query = (
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted "
            "AND classid = %s::oid AND objid = %s::oid "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        gone = [worker for worker in workers if not await self._ask(query, LOCKS, lock_number(worker))]
        self._gone_since = {worker: self._gone_since.get(worker, time.monotonic()) for worker in gone}
        return [worker for worker, since in self._gone_since.items() if time.monotonic() - since >= _GRACE]

    async def _ask(self, query: str, *values: object) -> Any:
        row = await (await self._connection.execute(query.encode(), values)).fetchone()
        return row[0] if row else None


@contextlib.asynccontextmanager
async def joined(url: str, worker: str) -> AsyncIterator[Membership]:
    try:
        connection = await psycopg.AsyncConnection.connect(url, autocommit=True, **CONNECTION_OPTIONS)
    except psycopg.Error as error:
        raise unusable_shared_database(error) from None
    membership = Membership(connection, worker)
    try:
        await membership.join()
        yield membership
    finally:
        await uninterrupted(membership.leave())


def lock_number(worker: str) -> int:
    """Workers of different versions share a queue, so this stays as it is."""
    return int.from_bytes(hashlib.sha256(worker.encode()).digest()[:4]) >> 1

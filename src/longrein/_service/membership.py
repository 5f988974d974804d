"""Which workers are alive. Each holds a PostgreSQL lock on its id, which the server frees when it goes."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection

import psycopg

from longrein._core.concurrency import uninterrupted
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line

_BEAT = 0.5
_GRACE = 2.0
"""For a worker that has lost its connection to notice, and stop its tasks."""
# Cut off by the network, a worker gives up well before the server gives it up.
_OUR_PATIENCE = 10.0
_THE_SERVERS = {"tcp_keepalives_idle": 10, "tcp_keepalives_interval": 5, "tcp_keepalives_count": 3}


class Membership:
    def __init__(self, connection: "psycopg.AsyncConnection[tuple[object, ...]]", worker: str) -> None:
        self._connection = connection
        self._worker = worker
        self._gone_since: dict[str, float] = {}

    async def watch(
        self, with_work: Callable[[], Awaitable[Collection[str]]], take_over: Callable[[str], Awaitable[None]]
    ) -> None:
        """Raises when this worker's own lock may be lost."""
        while True:
            try:
                async with asyncio.timeout(_OUR_PATIENCE):
                    await self._ask("SELECT 1")
                    for other in await self._dead_among({*await with_work()} - {self._worker}):
                        await self._while_dead(other, take_over)
            except Exception as error:
                cause = f"The worker lost its database: {one_line(str(error)) or 'no answer'}."
                raise LongreinError(
                    cause, "Other workers take its tasks over. Start it again.", code="database"
                ) from None
            await asyncio.sleep(_BEAT)

    async def claim(self, worker: str) -> bool:
        return bool(await self._ask("SELECT pg_try_advisory_lock(%s)", _number(worker)))

    async def _dead_among(self, workers: Collection[str]) -> list[str]:
        query = (
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND objid = %s::oid "
            "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        gone = [worker for worker in workers if not await self._ask(query, _number(worker))]
        self._gone_since = {worker: self._gone_since.get(worker, time.monotonic()) for worker in gone}
        return [worker for worker, since in self._gone_since.items() if time.monotonic() - since >= _GRACE]

    async def _while_dead(self, worker: str, take_over: Callable[[str], Awaitable[None]]) -> None:
        if await self.claim(worker):
            await take_over(worker)
            await self._ask("SELECT pg_advisory_unlock(%s)", _number(worker))

    async def _ask(self, query: str, *values: object) -> object:
        row = await (await self._connection.execute(query.encode(), values)).fetchone()
        return row[0] if row else None


@contextlib.asynccontextmanager
async def joined(url: str, worker: str) -> AsyncIterator[Membership]:
    connection = await psycopg.AsyncConnection.connect(url, autocommit=True, connect_timeout=10)
    try:
        for name, value in _THE_SERVERS.items():
            await connection.execute(f"SET {name} = {value}".encode())
        membership = Membership(connection, worker)
        if not await membership.claim(worker):
            raise UsageError(
                f"A worker called {worker} is running.", "Start this one again.", code="already-running"
            )
        yield membership
    finally:
        await uninterrupted(connection.close())


def _number(worker: str) -> int:
    return int.from_bytes(hashlib.sha256(worker.encode()).digest()[:4]) >> 1

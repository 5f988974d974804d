"""The workers of a shared queue. One is alive while it holds its lock in PostgreSQL."""

import json
from collections.abc import Sequence

from longrein._service.queue.database import LOCKS, Database

_HOLDS_ITS_LOCK = (
    "EXISTS (SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted "
    f"AND classid = {LOCKS} AND CAST(objid AS BIGINT) = lock_number "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
)


class WorkerRoll:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def enter(self, name: str, agents: Sequence[str], lock_number: int) -> None:
        await self._database.rows(f"DELETE FROM longrein_workers WHERE NOT {_HOLDS_ITS_LOCK}")
        insert = "INSERT INTO longrein_workers VALUES (:name, :agents, :lock_number)"
        await self._database.rows(insert, name=name, agents=json.dumps([*agents]), lock_number=lock_number)

    async def alive(self) -> dict[str, list[str]]:
        """With their agents."""
        rows = await self._database.rows(
            f"SELECT * FROM longrein_workers WHERE {_HOLDS_ITS_LOCK} ORDER BY name"
        )
        return {row["name"]: json.loads(row["agents"]) for row in rows}

"""Which of an agent's sessions each conversation is in."""

import time
from dataclasses import dataclass

from longrein._core.serialization import from_json
from longrein._service.queue.database import Database


@dataclass(frozen=True, kw_only=True)
class SessionRecord:
    session_key: str
    agent: str
    session_id: str
    continue_command: str
    turns: int
    started_at: float
    used_at: float


class Sessions:
    def __init__(self, database: Database, lifetime: float) -> None:
        self._database = database
        self._lifetime = lifetime

    async def get(self, key: str) -> SessionRecord | None:
        """Also one that has expired."""
        rows = await self._database.rows("SELECT * FROM longrein_sessions WHERE session_key = :key", key=key)
        return from_json(SessionRecord, rows[0]) if rows else None

    def has_expired(self, record: SessionRecord) -> bool:
        return time.time() - record.used_at > self._lifetime

    async def save(self, key: str, agent: str, session_id: str, command: str, *, turns: int) -> None:
        """`turns` are added to those of the same session."""
        same = "longrein_sessions.session_id = excluded.session_id"
        await self._database.rows(
            "INSERT INTO longrein_sessions VALUES (:key, :agent, :id, :command, :turns, :now, :now, 0) "
            "ON CONFLICT (session_key) DO UPDATE SET agent = excluded.agent, "
            "session_id = excluded.session_id, "
            "continue_command = excluded.continue_command, used_at = excluded.used_at, "
            f"turns = excluded.turns + CASE WHEN {same} THEN longrein_sessions.turns ELSE 0 END, "
            f"started_at = CASE WHEN {same} THEN longrein_sessions.started_at ELSE excluded.started_at END",
            key=key,
            agent=agent,
            id=session_id,
            command=command,
            turns=turns,
            now=time.time(),
        )

    async def clear(self, key: str) -> None:
        await self._database.rows(
            "UPDATE longrein_sessions SET cleared = 1 WHERE session_key = :key", key=key
        )

    async def take_ended(self) -> list[SessionRecord]:
        """Those that no job needs. One that expired is kept for a week, so that its user can be told."""
        rows = await self._database.rows(
            "DELETE FROM longrein_sessions WHERE (cleared = 1 OR used_at < :before) AND session_key NOT IN "
            "(SELECT session_key FROM longrein_tasks WHERE status != 'told' AND status != 'done') "
            "RETURNING *",
            before=time.time() - self._lifetime - 7 * 86400,
        )
        return [from_json(SessionRecord, row) for row in rows]

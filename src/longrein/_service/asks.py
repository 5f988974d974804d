"""What running tasks want from a person. Each is answered once."""

import asyncio
import json
import os
from dataclasses import dataclass
from typing import Literal

from longrein._core.concurrency import Signal, settled, uninterrupted
from longrein._core.serialize import from_json, to_json
from longrein._service.database import Database

_POLL = 0.5


@dataclass(frozen=True, kw_only=True)
class Ask:
    kind: Literal["approval", "question"]
    text: str
    detail: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    outcome: Literal["allowed", "refused", "answered", "timeout", "withdrawn"]
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class Asked:
    id: str
    job: str
    ask: Ask
    answer: Answer | None


class Asks:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed

    async def ask(self, job_id: str, ask: Ask, timeout: float) -> Answer:
        ask_id = os.urandom(8).hex()
        deadline = asyncio.get_running_loop().time() + timeout
        try:
            insert = "INSERT INTO longrein_asks (id, job, ask) VALUES (:id, :job, :ask)"
            await self._database.rows(insert, id=ask_id, job=job_id, ask=json.dumps(to_json(ask)))
            self._changed.send()
            while True:
                change = self._changed.next()
                (asked,) = await self._select("id = :id", id=ask_id)
                if asked.answer:
                    return asked.answer
                if (left := deadline - asyncio.get_running_loop().time()) <= 0:
                    await self.answer(ask_id, Answer("timeout"))
                await settled(change, min(left, _POLL))
        finally:
            await uninterrupted(self.answer(ask_id, Answer("withdrawn")))

    async def answer(self, ask_id: str, answer: Answer) -> bool:
        """False if it had an answer already."""
        return await self._settle("id = :id", answer, id=ask_id)

    async def withdraw_all_of(self, job_id: str) -> None:
        await self._settle("job = :job", Answer("withdrawn"), job=job_id)

    async def all(self) -> list[Asked]:
        return await self._select("1 = 1")

    async def drop_all_of(self, job_id: str) -> None:
        await self._database.rows("DELETE FROM longrein_asks WHERE job = :job", job=job_id)

    async def _settle(self, where: str, answer: Answer, **values: object) -> bool:
        update = f"UPDATE longrein_asks SET answer = :answer WHERE {where} AND answer IS NULL RETURNING id"
        if rows := await self._database.rows(update, answer=json.dumps(to_json(answer)), **values):
            self._changed.send()
        return bool(rows)

    async def _select(self, where: str, **values: object) -> list[Asked]:
        rows = await self._database.rows(f"SELECT * FROM longrein_asks WHERE {where}", **values)
        documents = (
            {name: row[name] and json.loads(row[name]) for name in ("ask", "answer")} for row in rows
        )
        return [from_json(Asked, {**row, **more}) for row, more in zip(rows, documents, strict=True)]

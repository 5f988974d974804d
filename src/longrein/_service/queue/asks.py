"""What running tasks want from a person. Each is answered once."""

import asyncio
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from longrein._core.concurrency import Signal, settled, uninterrupted
from longrein._service.queue.database import Database
from longrein._tasks.model.asks import Answer, Ask, Asked
from longrein.agents import ApprovalRequested, QuestionAsked, Refusal

_POLL = 0.5


class Asks:
    def __init__(self, database: Database, changed: Signal) -> None:
        self._database = database
        self._changed = changed

    async def ask(self, job_id: str, ask: Ask, timeout: float) -> Answer:
        ask_id = os.urandom(8).hex()
        deadline = asyncio.get_running_loop().time() + timeout
        try:
            insert = "INSERT INTO longrein_asks (id, task, ask) VALUES (:id, :job, :ask)"
            document = {"kind": ask.kind, "text": ask.text, "detail": ask.detail, "choices": ask.choices}
            await self._database.rows(insert, id=ask_id, job=job_id, ask=json.dumps(document))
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
        await self._settle("task = :job", Answer("withdrawn"), job=job_id)

    async def all(self) -> list[Asked]:
        return await self._select("1 = 1")

    async def drop_all_of(self, job_id: str) -> None:
        await self._database.rows("DELETE FROM longrein_asks WHERE task = :job", job=job_id)

    async def _settle(self, where: str, answer: Answer, **values: object) -> bool:
        update = f"UPDATE longrein_asks SET answer = :answer WHERE {where} AND answer IS NULL RETURNING id"
        document = json.dumps({"outcome": answer.outcome, "text": answer.text})
        if rows := await self._database.rows(update, answer=document, **values):
            self._changed.send()
        return bool(rows)

    async def _select(self, where: str, **values: object) -> list[Asked]:
        rows = await self._database.rows(f"SELECT * FROM longrein_asks WHERE {where}", **values)
        return [*map(_asked, rows)]


@dataclass(frozen=True)
class StoredAsker:
    """Puts the requests and questions of one job's agent to the person."""

    asks: Asks
    job_id: str
    timeout: float

    async def approve(self, request: ApprovalRequested) -> bool | Refusal:
        ask = Ask(kind="approval", text=request.summary, detail=request.detail)
        answer = await self.asks.ask(self.job_id, ask, self.timeout)
        return answer.outcome == "allowed" or (Refusal(answer.text) if answer.text else False)

    async def answer(self, asked: QuestionAsked) -> str | None:
        ask = Ask(kind="question", text=asked.question, choices=asked.choices)
        answer = await self.asks.ask(self.job_id, ask, self.timeout)
        return answer.text if answer.outcome == "answered" else None


def _asked(row: Mapping[str, Any]) -> Asked:
    ask, answer = json.loads(row["ask"]), json.loads(row["answer"] or "null")
    return Asked(
        id=row["id"],
        job=row["task"],
        ask=Ask(kind=ask["kind"], text=ask["text"], detail=ask["detail"], choices=tuple(ask["choices"])),
        answer=answer and Answer(answer["outcome"], answer["text"]),
    )

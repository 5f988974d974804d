"""One start of a job, let go a stage at a time.

A stage shares its agent's process and the lock on its tree with the next, so the task is one coroutine.
It waits at each checkpoint until DBOS has stored that, and has begun the step for the next stage.
"""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine

from longrein._core.concurrency import first_of
from longrein._tasks.model.checkpoint import Checkpoint
from longrein._tasks.model.request import Durability

RunJob = Callable[[Durability], Coroutine[None, None, None]]


class StageRelay:
    def __init__(self, run: RunJob, job_id: str, resumes: Checkpoint | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._reached: asyncio.Future[Checkpoint] = self._loop.create_future()
        self._may_go_on = asyncio.Event()
        durability = Durability(id=job_id, resumes=resumes, keep=self._wait_at, is_cut_off=self._is_cut_off)
        # Outside DBOS's context, which would otherwise live on in a warm session.
        self.work = asyncio.create_task(run(durability), context=contextvars.Context())

    async def next_checkpoint(self) -> Checkpoint | None:
        """None if the work has ended, in whatever way."""
        self._may_go_on.set()
        await first_of(self.work, self._reached)
        reached, self._reached = self._reached, self._loop.create_future()
        return reached.result() if reached.done() else None

    def _is_cut_off(self) -> bool:
        """A stop that the user asks for cancels only the task within the work."""
        return self.work.cancelling() > 0

    async def _wait_at(self, checkpoint: Checkpoint) -> None:
        self._may_go_on.clear()
        self._reached.set_result(checkpoint)
        await self._may_go_on.wait()

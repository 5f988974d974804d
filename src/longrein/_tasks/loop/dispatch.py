"""From a request to its report, for every face."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from longrein._core.concurrency import together
from longrein._core.values import Event
from longrein._tasks.loop.launch import check_agents, launched
from longrein._tasks.model.request import TaskRequest

if TYPE_CHECKING:
    from longrein._tasks.model.report import Report


async def carry_out(request: TaskRequest, emit: Callable[[Event], None]) -> "Report":
    """Raises `UsageError` before anything starts. The loop is imported late, while the agent does."""
    if not request.rivals:
        async with launched(request) as launch:
            from longrein._tasks.loop.stages import run_task

            return await run_task(launch, emit)

    from longrein._tasks.loop.races import run_race, taking_turns

    one_person, entries = asyncio.Lock(), []
    for number, agent in enumerate((request.agent, *request.rivals), 1):
        session = taking_turns(request.session, getattr(agent, "name", str(agent)), one_person)
        entry_id = request.id and f"{request.id}-{number}"
        entries.append(replace(request, id=entry_id, agent=agent, rivals=(), worktree=True, session=session))
    for entry in entries:
        check_agents(entry)
    async with contextlib.AsyncExitStack() as stack:
        return await run_race(await together(stack.enter_async_context(launched(e)) for e in entries), emit)

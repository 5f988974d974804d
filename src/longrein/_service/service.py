"""Running the desk's jobs: in order within a conversation, and conversations in parallel."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._config import Settings
from longrein._core.concurrency import Background, abandon, first_of, settled
from longrein._core.errors import LongreinError
from longrein._service.queue.desk import Desk
from longrein._service.runner.pool import SessionPool
from longrein._service.runner.runner import Runner
from longrein._tasks.store.records import DETAILS_KEPT
from longrein.agents import clear_session
from longrein.agents._internal import find_agent

if TYPE_CHECKING:
    from longrein._service.runner.workflows import Workflows

_POLL = 1.0
_POLL_WITH_ROOM = 0.1  # A job waits though a place is free: DBOS is about to start it.
_SHARED_POLL = 0.25
_TIDY_EVERY = 60.0

_log = logging.getLogger("longrein")


def make_runner(settings: Settings, state: Path, desk: Desk) -> Runner:
    return Runner(
        settings, state, desk, SessionPool(settings.limits.warm_sessions, settings.limits.warm_minutes * 60)
    )


async def work(runner: Runner, beside: Awaitable[object]) -> None:
    """Run jobs until `beside` ends, or either fails. Cancelled, both stop at once.

    At a shutdown the agents get the signal too, and a runner that stopped later would report them as crashed.
    """
    if runner.desk.shared_url:
        _log.info("The queue is shared, so tasks are run by `longrein worker`.")
        await beside
        return
    both = (asyncio.create_task(_work(runner)), asyncio.ensure_future(beside))
    try:
        await first_of(*both)
        next(task for task in both if task.done()).result()
    finally:
        await abandon(*both)


async def _work(runner: Runner) -> None:
    async with contextlib.aclosing(runner.pool):
        # DBOS is slow to load, and the faces take messages meanwhile.
        await asyncio.to_thread(import_module, "longrein._service.runner.workflows")
        from longrein._service.runner.workflows import open_workflows

        at_once = runner.settings.limits.max_running
        async with open_workflows(runner.state, runner.run, at_once=at_once) as workflows:
            await dispatch(runner, workflows)


async def dispatch(runner: Runner, workflows: "Workflows") -> None:
    """For ever: hand the desk's jobs to DBOS, which the processes that submit them need not load."""
    async with Background() as background:
        background.start(_tidy(runner, workflows))
        while True:
            change, has_room = runner.desk.changed.next(), False
            runner.pool.expire()
            try:
                has_room = await workflows.start(await runner.desk.jobs.in_line())
            except Exception as error:
                _log.error("Cannot start tasks: %s", error)
            if runner.desk.shared_url:
                await settled(change, _SHARED_POLL)
            else:
                await settled(change, _POLL_WITH_ROOM if has_room else _POLL)


async def _tidy(runner: Runner, workflows: "Workflows") -> None:
    while True:
        try:
            await end_sessions(runner)
            await workflows.forget(await runner.desk.jobs.prune(DETAILS_KEPT))
        except Exception as error:
            _log.error("Cannot tidy up: %s", error)
        await asyncio.sleep(_TIDY_EVERY)


async def end_sessions(runner: Runner) -> None:
    for record in await runner.desk.sessions.take_ended():
        await runner.pool.drop(record.session_key)
        with contextlib.suppress(LongreinError):
            await clear_session(find_agent(record.agent, runner.settings.config.agents), record.session_id)

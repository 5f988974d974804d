"""Running the desk's jobs: in order within a conversation, and conversations in parallel."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path

from longrein._core.concurrency import Background, settled
from longrein._core.errors import LongreinError
from longrein._service.desk import Desk
from longrein._service.pool import Pool
from longrein._service.running import Runner
from longrein._service.settings import Settings
from longrein._service.workflows import Workflows, open_workflows
from longrein.agents import get_agent

_POLL = 1.0
_TIDY_EVERY = 60.0
_JOBS_KEPT = 30 * 86400

_log = logging.getLogger("longrein")


def make_runner(settings: Settings, state: Path, desk: Desk) -> Runner:
    return Runner(
        settings, state, desk, Pool(settings.limits.warm_sessions, settings.limits.warm_minutes * 60)
    )


@contextlib.asynccontextmanager
async def working(runner: Runner) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(runner.pool.close)
        at_once = runner.settings.limits.max_running
        workflows = await stack.enter_async_context(open_workflows(runner.state, runner.run, at_once=at_once))
        background = await stack.enter_async_context(Background())
        background.start(_dispatch(runner, workflows))
        background.start(_tidy(runner, workflows))
        yield


async def _dispatch(runner: Runner, workflows: Workflows) -> None:
    """Only each conversation's first job is in the queue, so no recovery can change their order."""
    enqueued: set[str] = set()
    while True:
        change, waiting = runner.desk.changed.next(), False
        runner.pool.expire()
        try:
            first = {
                job.conversation: job for job in reversed(await runner.desk.jobs.untold()) if job.is_open
            }
            for job in reversed(first.values()):
                if job.id not in enqueued:
                    await workflows.enqueue(job.id)
                    enqueued.add(job.id)
            enqueued &= {job.id for job in first.values()}
            if waiting := any(job.status == "queued" for job in first.values()):
                workflows.wake()  # A place may have come free.
        except Exception as error:
            _log.error("Cannot start tasks: %s", error)
        await settled(change, _POLL / 10 if waiting else _POLL)


async def _tidy(runner: Runner, workflows: Workflows) -> None:
    while True:
        try:
            await end_sessions(runner)
            await workflows.forget(await runner.desk.jobs.prune(_JOBS_KEPT))
        except Exception as error:
            _log.error("Cannot tidy up: %s", error)
        await asyncio.sleep(_TIDY_EVERY)


async def end_sessions(runner: Runner) -> None:
    for record in await runner.desk.sessions.take_ended():
        await runner.pool.drop(record.session_key)
        with contextlib.suppress(LongreinError):
            await get_agent(record.agent, also=runner.settings.config.agents).clean_up(record.session_id)

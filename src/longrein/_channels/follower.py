"""Telling a channel how its tasks stand: progress, what the agent asks, and the report."""

import asyncio
import logging
from collections.abc import Sequence

from longrein._channels.channel import Channel
from longrein._core.concurrency import settled
from longrein._core.errors import LongreinError
from longrein._service.queue.desk import Desk
from longrein._service.queue.jobs import Standing

_POLL_WHEN_BUSY, _POLL_WHEN_IDLE = 0.5, 30.0
_RETRY = 2.0

_log = logging.getLogger("longrein")


async def follow(desk: Desk, channel: Channel) -> None:
    """For ever. Nobody follows a channel that is off, so its reports wait in the queue."""
    while True:
        change = desk.changed.next()
        try:
            untold = await desk.jobs.untold()
            jobs = [job for job in untold if job.origin and job.origin.channel == channel.name]
            await _tell(desk, channel, jobs)
        except Exception as error:
            is_a_bug = not isinstance(error, LongreinError)
            _log.error("Cannot follow the tasks of %s. %s", channel.name, error, exc_info=is_a_bug)
            await asyncio.sleep(_RETRY)
        else:
            await settled(change, _POLL_WHEN_BUSY if jobs else _POLL_WHEN_IDLE)


async def _tell(desk: Desk, channel: Channel, jobs: Sequence[Standing]) -> None:
    for job in jobs:  # First of all, since the user is waiting for these.
        if job.report:
            await channel.report(job, job.report)
    asks = await desk.asks.all() if jobs else []
    for job in jobs:
        its_asks = [asked for asked in asks if asked.job == job.id]
        for asked in its_asks:
            await channel.ask(job, asked)
        if job.report:
            if its_asks:
                await desk.asks.drop_all_of(job.id)
            await desk.jobs.mark_told(job.id)
        elif job.status == "running":
            queued = sum(
                other.status == "queued" and other.conversation == job.conversation for other in jobs
            )
            await channel.progress(job, queued, is_asking=any(asked.answer is None for asked in its_asks))

"""Telling a channel how its tasks stand: progress, what the agent asks, and the report."""

import asyncio
import logging
from collections.abc import Mapping, Sequence

from longrein._channels.channel import Channel
from longrein._core.concurrency import Signal, settled
from longrein._core.errors import LongreinError
from longrein._tasks.model.standing import Standing
from longrein._tasks.tasks import Tasks
from longrein._tasks.views.digest import Digest

_POLL_WHEN_BUSY, _POLL_WHEN_IDLE = 0.5, 30.0
_RETRY = 2.0

_log = logging.getLogger("longrein")


async def follow(tasks: Tasks, changed: Signal, channel: Channel) -> None:
    """For ever. Nobody follows a channel that is off, so its reports wait in the queue."""
    digests: dict[str, Digest] = {}
    while True:
        change = changed.next()
        try:
            untold = await tasks.untold()
            jobs = [job for job in untold if job.origin and job.origin.channel == channel.name]
            digests = {job.id: digests.get(job.id) or Digest() for job in jobs}
            await _tell(tasks, channel, jobs, digests)
        except Exception as error:
            is_a_bug = not isinstance(error, LongreinError)
            _log.error("Cannot follow the tasks of %s. %s", channel.name, error, exc_info=is_a_bug)
            await asyncio.sleep(_RETRY)
        else:
            await settled(change, _POLL_WHEN_BUSY if jobs else _POLL_WHEN_IDLE)


async def _tell(
    tasks: Tasks, channel: Channel, jobs: Sequence[Standing], digests: Mapping[str, Digest]
) -> None:
    for job in jobs:  # First of all, since the user is waiting for these.
        if job.report and not job.joined:
            await channel.report(job, job.report)
    asks = await tasks.asks() if jobs else []
    for job in jobs:
        its_asks = [asked for asked in asks if asked.job == job.id]
        for asked in its_asks:
            await channel.ask(job, asked)
        if job.report:
            await tasks.mark_told(job.id, has_asks=bool(its_asks))
        elif job.status == "running":
            queued = sum(
                other.status == "queued" and other.conversation == job.conversation and not other.joined
                for other in jobs
            )
            digest, is_asking = digests[job.id], any(asked.answer is None for asked in its_asks)
            for event in await tasks.events(job.id, digest.cursor):
                digest.add(event)
            await channel.progress(job, digest.now, queued, is_asking=is_asking)

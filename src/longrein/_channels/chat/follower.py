"""Telling each conversation how its tasks stand: progress, what the agent asks, and the report."""

import asyncio
import logging
from collections.abc import Sequence

from longrein._channels.channel import Place
from longrein._channels.chat import questions
from longrein._channels.chat.context import Bot
from longrein._channels.chat.render.reports import describe_error, describe_report, headline_of, offers_for
from longrein._channels.chat.status import Status, shown_statuses
from longrein._channels.rich import Piece
from longrein._core.concurrency import Background, settled
from longrein._service.queue.database import DatabaseError
from longrein._service.queue.standing import Standing
from longrein._tasks.model.report import Report

_POLL_WHEN_BUSY, _POLL_WHEN_IDLE = 0.5, 30.0
_RETRY = 2.0

_log = logging.getLogger("longrein")


async def follow_jobs(bot: Bot) -> None:
    statuses: dict[str, Status] = {}
    async with Background() as background:
        background.start(_remove_stale_statuses(bot))
        while True:
            change = bot.desk.changed.next()
            try:
                jobs = [job for job in await bot.desk.jobs.untold() if job.origin]
                await _tell(bot, jobs, statuses, background)
            except Exception as error:
                _log.error(
                    "Cannot follow the tasks. %s", error, exc_info=not isinstance(error, DatabaseError)
                )
                await asyncio.sleep(_RETRY)
            else:
                await settled(change, _POLL_WHEN_BUSY if jobs else _POLL_WHEN_IDLE)


async def _remove_stale_statuses(bot: Bot) -> None:
    """Those that were on their way when their task ended, just before the daemon did."""
    for task in shown_statuses(bot):
        if (job := await bot.desk.jobs.standing(task)) and job.status == "told":
            Status(bot, _place(job), task).remove()


async def _tell(
    bot: Bot, jobs: Sequence[Standing], statuses: dict[str, Status], background: Background
) -> None:
    for job in jobs:  # First of all, since the user is waiting for these.
        if job.report and job.origin:
            text, offers = _describe(job.report), offers_for(job.report)
            bot.outbox.say(
                _place(job), text, key=f"report {job.id}", offers=offers, reply_to=int(job.origin.message)
            )
    asks = await bot.desk.asks.all() if jobs else []
    for job in jobs:
        its_asks = [asked for asked in asks if asked.job == job.id]
        for asked in its_asks:
            questions.show(bot, _place(job), asked)
        if job.report:
            (statuses.pop(job.id, None) or Status(bot, _place(job), job.id)).remove()
            if its_asks:
                await bot.desk.asks.drop_all_of(job.id)
            await bot.desk.jobs.mark_told(job.id)
            _log.info("Task %s in chat %s: %s.", job.id, job.conversation, headline_of(job.report))
        elif job.status == "running":
            if job.id not in statuses:
                statuses[job.id] = Status(bot, _place(job), job.id)
                background.start(statuses[job.id].keep_up())
            queued = sum(
                other.status == "queued" and other.conversation == job.conversation for other in jobs
            )
            statuses[job.id].update(job, queued, is_asking=any(asked.answer is None for asked in its_asks))


def _describe(report: Report) -> Piece:
    try:
        return describe_report(report)
    except Exception:  # Tried again, it would hold up every later report.
        _log.exception("Cannot describe task %s.", report.id)
        return describe_error(
            f"This task's report cannot be shown here. See `longrein tasks show {report.id}`."
        )


def _place(job: Standing) -> Place:
    assert job.origin
    return Place(*map(int, job.origin.conversation.split("/")))

"""Telling each conversation how its jobs stand: progress, what the agent asks, and the report."""

import asyncio
import contextlib
import logging
import time

from longrein._chat import asking
from longrein._chat.buttons import Buttons, Offer
from longrein._chat.channel import Keyboard, Place
from longrein._chat.context import Bot
from longrein._chat.reports import describe_report, offers_for
from longrein._chat.rich import Rich, bold, line, lines
from longrein._core.concurrency import Background, abandon, settled
from longrein._core.errors import LongreinError
from longrein._core.serialize import from_json
from longrein._core.text import counted
from longrein._service.jobs import Standing
from longrein._tasks.report import Report

_POLL_WHEN_BUSY, _POLL_WHEN_IDLE = 0.5, 30.0
_QUIET_AT_FIRST = 1.5  # A quick answer needs no status.
_BETWEEN_EDITS = 2.0
_FAREWELL = 2.0

_log = logging.getLogger("longrein")


async def follow_jobs(bot: Bot) -> None:
    statuses: dict[str, _Status] = {}
    async with Background() as background:
        background.start(_remove_stale_statuses(bot))
        while True:
            change, jobs = bot.desk.changed.next(), []
            try:
                jobs = [job for job in await bot.desk.jobs.untold() if job.origin]
                await _tell(bot, jobs, statuses, background)
            except Exception:
                _log.exception("Cannot follow the tasks.")
                await asyncio.sleep(_POLL_WHEN_BUSY)
                continue
            await settled(change, _POLL_WHEN_BUSY if jobs else _POLL_WHEN_IDLE)


async def _remove_stale_statuses(bot: Bot) -> None:
    """Those that were on their way when their task ended, just before the daemon did."""
    for job_id in bot.store.choices("status"):
        if (job := await bot.desk.jobs.standing(job_id)) and job.status == "told":
            _Status(bot, job).remove()


async def _tell(
    bot: Bot, jobs: list[Standing], statuses: dict[str, "_Status"], background: Background
) -> None:
    for job in jobs:
        if job.report and job.origin:
            text, offers = _describe(job.report), offers_for(job.report)
            bot.outbox.say(
                _place(job), text, key=f"report {job.id}", offers=offers, reply_to=job.origin["message"]
            )
    asks = await bot.desk.asks.all() if jobs else []
    for job in jobs:
        its_asks = [asked for asked in asks if asked.job == job.id]
        for asked in its_asks:
            asking.show(bot, _place(job), asked)
        if job.report:
            (statuses.pop(job.id, None) or _Status(bot, job)).remove()
            if its_asks:
                await bot.desk.asks.drop_all_of(job.id)
            await bot.desk.jobs.mark_told(job.id)
            _log.info(
                "Task %s in chat %s: %s.", job.id, job.conversation, job.report.verdict or job.report.status
            )
        elif job.status == "running":
            if job.id not in statuses:
                statuses[job.id] = _Status(bot, job)
                background.start(statuses[job.id].keep_up())
            queued = sum(
                other.status == "queued" and other.conversation == job.conversation for other in jobs
            )
            statuses[job.id].update(job, queued, asking=any(asked.answer is None for asked in its_asks))


def _describe(report: Report) -> Rich:
    try:
        return describe_report(report)
    except Exception:  # Tried again, it would hold up every later report.
        _log.exception("Cannot describe task %s.", report.id)
        return line(f"⚠️ This task's report cannot be shown here. See `longrein tasks show {report.id}`.")


def _place(job: Standing) -> Place:
    return from_json(Place, (job.origin or {})["place"])


class _Status:
    """A message that shows a running task. It is never stored for sending, so it cannot hold up an answer."""

    def __init__(self, bot: Bot, job: Standing) -> None:
        self._bot = bot
        self._place = _place(job)
        self._job_id = job.id
        self._text = Rich()
        self._asking = False
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def update(self, job: Standing, queued: int, *, asking: bool) -> None:
        doing = "Stopping…" if job.stop else "Waiting for you…" if asking else "Working…"
        heading = line(bold(f"⏳ {doing}"), f" ({counted(queued, 'more message')} queued)" if queued else "")
        text = self._bot.outbox.safe(lines(heading, job.progress))
        self._text, self._asking = self._bot.channel.split(text)[0], asking

    def remove(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)
        if message_id := self._bot.store.choice("status", self._job_id):
            with self._bot.store.together():
                self._bot.outbox.delete(self._place, message_id)
                self._bot.store.choose("status", self._job_id, value=None)

    async def keep_up(self) -> None:
        started, shown, keyboard = time.monotonic(), Rich(), None
        async with self._bot.typing(self._place, unless=lambda: self._asking):
            pause = _QUIET_AT_FIRST
            while not await settled(self._ended, pause):
                text, pause = self._text, 0.25
                if text != shown and self._may_send():
                    stop = [Offer("Stop", "stop", {"job": self._job_id})]
                    keyboard = keyboard or Buttons(self._bot.store).keyboard(self._place, stop)
                    pause = min(_BETWEEN_EDITS + (time.monotonic() - started) / 30, 15)
                    with contextlib.suppress(LongreinError):
                        await self._show(text, keyboard)
                        shown = text
        self.remove()  # It may have been on its way when the task ended.

    def _may_send(self) -> bool:
        return self._bot.channel.has_room(self._place) and not self._bot.outbox.waiting_for(self._place.chat)

    async def _show(self, text: Rich, keyboard: Keyboard) -> None:
        store, channel = self._bot.store, self._bot.channel
        if message_id := store.choice("status", self._job_id):
            await channel.edit(self._place, message_id, text, keyboard)
        else:
            sending = asyncio.create_task(self._send(text, keyboard))
            try:
                await asyncio.shield(sending)
            except asyncio.CancelledError:  # Without its id, it could never be removed.
                await settled(sending, _FAREWELL)
                await abandon(sending)
                raise

    async def _send(self, text: Rich, keyboard: Keyboard) -> None:
        message_id = await self._bot.channel.send(self._place, text, keyboard, None)
        self._bot.store.choose("status", self._job_id, value=message_id)

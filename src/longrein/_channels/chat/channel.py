"""A chat as a channel. One bot serves all the messengers, with one database and one set of plugins."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import AsyncIterator, Sequence

from longrein._channels.channel import Channel
from longrein._channels.chat import questions
from longrein._channels.chat.commands import ACTIONS, COMMANDS
from longrein._channels.chat.context import Bot
from longrein._channels.chat.extensions import extended
from longrein._channels.chat.extensions.notifications import ChatAudience
from longrein._channels.chat.mail.inbox import Inbox
from longrein._channels.chat.mail.outbox import Outbox
from longrein._channels.chat.messenger import Messenger, Place
from longrein._channels.chat.render.reports import describe_error, describe_report, headline_of, offers_for
from longrein._channels.chat.render.rich import Piece, bold, paragraphs
from longrein._channels.chat.router import Router
from longrein._channels.chat.status import Status, shown_statuses
from longrein._channels.chat.store import ChatStore
from longrein._core.concurrency import Background
from longrein._service.runner.runner import Runner
from longrein._tasks.model.asks import Asked
from longrein._tasks.model.report import Report
from longrein._tasks.model.standing import Standing

_TIDY_EVERY = 600.0

_log = logging.getLogger("longrein")


@contextlib.asynccontextmanager
async def open_chats(runner: Runner, messengers: Sequence[Messenger]) -> AsyncIterator[list[Channel]]:
    by_name = {messenger.name: messenger for messenger in messengers}
    with contextlib.closing(ChatStore(runner.state)) as store:
        async with Background() as background:
            bot = Bot(
                settings=runner.settings,
                state=runner.state,
                store=store,
                messengers=by_name,
                inbox=Inbox(store),
                outbox=Outbox(store, by_name, background, runner.settings.secrets),
                tasks=runner.tasks,
                sessions=runner.desk.sessions,
                runner=runner,
                background=background,
                commands={command.name: command for command in COMMANDS},
            )
            async with extended(bot):
                bot.publish_menu()
                yield [ChatChannel(bot, messenger) for messenger in messengers]


class ChatChannel(Channel):
    def __init__(self, bot: Bot, messenger: Messenger) -> None:
        self.name = messenger.name
        self.audience = ChatAudience(bot, messenger.notified) if messenger.notified else None
        self._bot = bot
        self._router = Router(bot, messenger, ACTIONS)
        self._statuses: dict[str, Status] = {}

    async def receive(self) -> None:
        self._router.recover()
        self._bot.outbox.resume()
        self._bot.background.start(self._remove_stale_statuses())
        self._bot.background.start(self._tidy())
        await self._router.listen()

    async def report(self, job: Standing, report: Report) -> None:
        assert job.origin
        bot, place, key = self._bot, _place(job), f"report {job.id}"
        text = paragraphs(job.origin.heading and bold(job.origin.heading), _describe(report))
        bot.outbox.say(place, text, key=key, offers=offers_for(report), reply_to=job.origin.message or None)
        (self._statuses.pop(job.id, None) or Status(bot, place, job.id)).remove()
        _log.info("Task %s in chat %s: %s.", job.id, place, headline_of(report))

    async def progress(self, job: Standing, doing: str, queued: int, *, is_asking: bool) -> None:
        if job.id not in self._statuses:
            self._statuses[job.id] = Status(self._bot, _place(job), job.id)
            self._bot.background.start(self._statuses[job.id].keep_up())
        self._statuses[job.id].update(job, doing, queued, is_asking=is_asking)

    async def ask(self, job: Standing, asked: Asked) -> None:
        questions.show(self._bot, _place(job), asked)

    async def _remove_stale_statuses(self) -> None:
        """Those that were on their way when their task ended, just before the daemon did."""
        for task in shown_statuses(self._bot):
            job = await self._bot.tasks.standing(task)
            if job and job.status == "told" and _place(job).channel == self.name:
                Status(self._bot, _place(job), task).remove()

    async def _tidy(self) -> None:
        """Forget what is old, and take up again what a full disk or a closed chat has held up."""
        while True:
            await asyncio.sleep(_TIDY_EVERY)
            try:
                self._router.resume()
                self._bot.outbox.resume()
                self._bot.store.prune()
            except sqlite3.Error as error:
                _log.error("Cannot tidy chat.db: %s.", error)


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
    return Place.parse(job.origin.conversation)

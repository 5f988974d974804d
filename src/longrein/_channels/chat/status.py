"""The message that shows a running task. It is not in the outbox, so it never holds up an answer."""

import asyncio
import contextlib
import time

from longrein._channels.chat.buttons import Buttons, Offer
from longrein._channels.chat.context import Bot
from longrein._channels.chat.mail.outbox import with_grace
from longrein._channels.chat.messenger import Keyboard, Place
from longrein._channels.chat.render.reports import describe_progress
from longrein._channels.chat.render.rich import Rich
from longrein._core.concurrency import settled
from longrein._core.errors import LongreinError
from longrein._tasks.model.standing import Standing

_QUIET_AT_FIRST = 1.5  # A quick answer needs no status.
_BETWEEN_LOOKS = 0.25
_BETWEEN_EDITS, _BETWEEN_LATE_EDITS = 2.0, 15.0


def shown_statuses(bot: Bot) -> dict[str, str]:
    """The id of each one's message, by its task."""
    return dict(bot.store.rows("SELECT task, message_id FROM statuses"))


class Status:
    def __init__(self, bot: Bot, place: Place, task: str) -> None:
        self._bot = bot
        self._place = place
        self._messenger = bot.messengers[place.channel]
        self._task = task
        self._text = Rich()
        self._keyboard: Keyboard = ()
        self._is_asking = False
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def update(self, job: Standing, doing: str, queued: int, *, is_asking: bool) -> None:
        text = self._bot.outbox.safe(describe_progress(job, doing, queued, is_asking=is_asking))
        self._text, self._is_asking = self._messenger.split(text)[0], is_asking

    def remove(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)
        if message_id := shown_statuses(self._bot).get(self._task):
            with self._bot.store.transaction():
                self._bot.outbox.delete(self._place, message_id)
                self._bot.store.rows("DELETE FROM statuses WHERE task = ?", self._task)

    async def keep_up(self) -> None:
        """Until `remove`. The longer the task has run, the rarer the edits."""
        started, shown, pause = time.monotonic(), Rich(), _QUIET_AT_FIRST
        async with self._bot.typing(self._place, unless=lambda: self._is_asking):
            while not await settled(self._ended, pause):
                text, pause = self._text, _BETWEEN_LOOKS
                if text != shown and self._may_send():
                    pause = min(_BETWEEN_EDITS + (time.monotonic() - started) / 30, _BETWEEN_LATE_EDITS)
                    with contextlib.suppress(LongreinError):
                        await self._show(text)
                        shown = text
        self.remove()  # It may have been on its way when the task ended.

    def _may_send(self) -> bool:
        return self._messenger.has_room(self._place) and not self._bot.outbox.is_waiting(self._place)

    async def _show(self, text: Rich) -> None:
        message_id = shown_statuses(self._bot).get(self._task)
        # Each try gets its own button: if one arrived unconfirmed, a press is the only way to learn its id.
        if not (message_id and self._keyboard):
            stop = Offer("Stop", "stop", {"task": self._task})
            self._keyboard = Buttons(self._bot.store).keyboard(self._place, [stop])
        if message_id:
            await self._messenger.edit(self._place, message_id, text, self._keyboard)
        else:
            await with_grace(self._send(text))

    async def _send(self, text: Rich) -> None:
        message_id = await self._messenger.send(self._place, text, self._keyboard, None)
        self._bot.store.rows("INSERT OR REPLACE INTO statuses VALUES (?, ?)", self._task, message_id)

"""Sending a notification for each webhook; /notifications and /mute."""

import math
import os
import re
import time
from collections.abc import Sequence

from longrein._channels.chat.context import Bot, ChatCall
from longrein._channels.chat.messenger import Place
from longrein._channels.chat.render.rich import Piece, bold, lines
from longrein._channels.chat.store import ChatChoice, ChatStore
from longrein._core.errors import UsageError
from longrein._core.text import counted
from longrein._http.webhooks.notices import WebhookNotice

_MUTED_UNTIL = ChatChoice("muted-until")
"""A time, or infinity while notifications are off."""


class ChatAudience:
    def __init__(self, bot: Bot, places: Sequence[Place]) -> None:
        self._bot = bot
        self._places = places

    def is_muted(self) -> bool:
        return _seconds_muted(self._bot.store) > 0

    async def notify(self, notice: WebhookNotice) -> None:
        key = notice.key or os.urandom(8).hex()
        text = lines(bold(notice.title), *notice.lines)
        with self._bot.store.transaction():  # For every chat or for none, so that the sender can try again.
            for place in self._places:
                self._bot.outbox.say(place, text, key=f"notice {place} {key}")


async def switch(call: ChatCall) -> Piece:
    store, choice = call.bot.store, call.text.lower()
    if choice not in ("", "on", "off"):
        raise UsageError("That is neither on nor off.", "Send /notifications on or /notifications off.")
    if choice:
        store.choose(_MUTED_UNTIL, str(math.inf) if choice == "off" else None)
    return _state(store)


async def mute(call: ChatCall) -> Piece:
    if not re.fullmatch(r"[0-9]{1,6}", call.text):
        raise UsageError("Say for how many minutes, as in /mute 30.", "/mute 0 ends it.")
    store = call.bot.store
    if _seconds_muted(store) != math.inf:
        store.choose(_MUTED_UNTIL, str(time.time() + 60 * int(call.text)))
    return _state(store)


def _state(store: ChatStore) -> str:
    if (seconds := _seconds_muted(store)) == math.inf:
        return "🔕 Notifications are off. /notifications on brings them back."
    if seconds > 0:
        return f"🔕 Notifications are muted for {counted(math.ceil(seconds / 60), 'minute')}."
    return "🔔 Notifications are on."


def _seconds_muted(store: ChatStore) -> float:
    return float(store.chosen(_MUTED_UNTIL) or 0) - time.time()

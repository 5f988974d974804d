"""Sending a notification for each webhook; /notifications and /mute."""

import contextlib
import functools
import math
import os
import re
import time
from collections.abc import AsyncIterator

from longrein._channels.channel import Place
from longrein._channels.chat.context import Bot, ChatCall, ChatCommand
from longrein._channels.chat.store import ChatChoice, ChatStore
from longrein._channels.rich import Piece, bold, lines
from longrein._core.errors import UsageError
from longrein._core.text import counted
from longrein._http.notices import WebhookNotice

_MUTED_UNTIL = ChatChoice("muted-until")
"""A time, or infinity while notifications are off."""


@contextlib.asynccontextmanager
async def notifying(bot: Bot) -> AsyncIterator[None]:
    if bot.settings.webhooks is None:
        yield
        return
    from longrein._http.server import serving

    bot.add_command(
        ChatCommand(name="notifications", description="Turn notifications on or off", handler=_switch)
    )
    bot.add_command(
        ChatCommand(name="mute", description="Mute notifications for some minutes", handler=_mute)
    )
    async with serving(
        bot.settings.webhooks,
        is_muted=lambda: _seconds_muted(bot.store) > 0,
        deliver=functools.partial(_deliver, bot),
    ):
        yield


def _deliver(bot: Bot, notice: WebhookNotice) -> None:
    key = notice.key or os.urandom(8).hex()
    text = lines(bold(notice.title), *notice.lines)
    with bot.store.transaction():  # For every chat or for none, so that the sender can try again.
        for chat in bot.settings.telegram.notified_chats if bot.settings.telegram else ():
            bot.outbox.say(Place(chat), text, key=f"notice {chat} {key}")


async def _switch(call: ChatCall) -> Piece:
    store, choice = call.bot.store, call.text.lower()
    if choice not in ("", "on", "off"):
        raise UsageError("That is neither on nor off.", "Send /notifications on or /notifications off.")
    if choice:
        store.choose(_MUTED_UNTIL, str(math.inf) if choice == "off" else None)
    return _state(store)


async def _mute(call: ChatCall) -> Piece:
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

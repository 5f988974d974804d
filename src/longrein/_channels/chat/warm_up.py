"""Starting a conversation's agent ahead of its next task, without holding up any command."""

import asyncio
import contextlib

from longrein._channels.chat.context import ChatCall

_PATIENCE = 10.0


async def begin(call: ChatCall) -> None:
    bot, conversation = call.bot, call.conversation
    if conversation.project and bot.runner.pool.has_room and not await bot.tasks.open_in(conversation.key):
        bot.background.start(bot.runner.warm_up(conversation.job(call.incoming.key, "…")), key=_key(call))


async def finish(call: ChatCall) -> None:
    """Before the session is used: some agents let only one process have it."""
    background, key = call.bot.background, _key(call)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            while key in background.keys():  # noqa: SIM118 - it is no mapping
                await asyncio.sleep(0.02)
    background.cancel(key)


def _key(call: ChatCall) -> tuple[str, str]:
    return "warm", call.conversation.session_key(call.conversation.require_project())

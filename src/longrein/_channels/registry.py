"""Opening the channels that the settings turn on."""

import contextlib
from collections.abc import AsyncIterator
from pkgutil import resolve_name

from longrein._channels.channel import Channel
from longrein._channels.chat.messenger import Messenger
from longrein._config import CHANNELS
from longrein._service.runner.runner import Runner


@contextlib.asynccontextmanager
async def open_channels(runner: Runner) -> AsyncIterator[list[Channel]]:
    async with contextlib.AsyncExitStack() as stack:
        openers = [resolve_name(CHANNELS[name].opener) for name in runner.settings.channels]
        opened = [await stack.enter_async_context(opener(runner)) for opener in openers]
        channels = [one for one in opened if not isinstance(one, Messenger)]
        if messengers := [one for one in opened if isinstance(one, Messenger)]:
            from longrein._channels.chat.channel import open_chats

            channels += await stack.enter_async_context(open_chats(runner, messengers))
        for channel in channels:
            channel.neighbours = [each.audience for each in channels if each.audience]
        yield channels

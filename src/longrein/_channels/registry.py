"""The channels. One is imported only if the settings turn it on."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pkgutil import resolve_name
from typing import NamedTuple

from longrein._channels.channel import Channel
from longrein._channels.chat.messenger import Messenger
from longrein._config import Settings
from longrein._service.runner.runner import Runner


class ChannelEntry(NamedTuple):
    opener: str
    """Where to find a function of the `Runner`, whose async context is a `Channel` or a `Messenger`."""
    is_on: Callable[[Settings], bool]


CHANNELS: tuple[ChannelEntry, ...] = (
    ChannelEntry("longrein._channels.telegram.messenger:open_telegram", lambda s: s.telegram is not None),
)


@contextlib.asynccontextmanager
async def open_channels(runner: Runner) -> AsyncIterator[list[Channel]]:
    async with contextlib.AsyncExitStack() as stack:
        openers = [resolve_name(entry.opener) for entry in CHANNELS if entry.is_on(runner.settings)]
        opened = [await stack.enter_async_context(opener(runner)) for opener in openers]
        channels = [one for one in opened if not isinstance(one, Messenger)]
        if messengers := [one for one in opened if isinstance(one, Messenger)]:
            from longrein._channels.chat.channel import open_chats

            channels += await stack.enter_async_context(open_chats(runner, messengers))
        yield channels

"""What the config adds to the bot: aliases for /run, notifications and plugins."""

import contextlib
from collections.abc import AsyncIterator

from longrein._channels.chat.context import Bot, ChatCommand
from longrein._channels.chat.extensions.aliases import run_alias
from longrein._channels.chat.extensions.loader import Plugins
from longrein._channels.chat.extensions.notifications import mute, switch


@contextlib.asynccontextmanager
async def extended(bot: Bot) -> AsyncIterator[None]:
    """Plugins come last, so that none can take the name of a command of ours."""
    plugins = Plugins(bot)
    bot.add_command(
        ChatCommand(name="run", description="Run a configured command", handler=run_alias, slow=True)
    )
    bot.add_command(ChatCommand(name="plugins", description="List the plugins", handler=plugins.describe))
    if bot.settings.webhooks:
        bot.add_command(
            ChatCommand(name="notifications", description="Turn notifications on or off", handler=switch)
        )
        bot.add_command(
            ChatCommand(name="mute", description="Mute notifications for some minutes", handler=mute)
        )
    async with plugins.loaded():
        yield

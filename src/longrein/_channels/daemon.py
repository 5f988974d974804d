"""`longrein serve`, put together."""

import asyncio
import contextlib
import functools
import logging
import sqlite3
from pathlib import Path

from longrein._channels.chat.commands import ACTIONS, COMMANDS
from longrein._channels.chat.context import Bot
from longrein._channels.chat.extensions import extended
from longrein._channels.chat.follower import follow_jobs
from longrein._channels.chat.mail.inbox import Inbox
from longrein._channels.chat.mail.outbox import Outbox
from longrein._channels.chat.router import Router
from longrein._channels.chat.store import ChatStore
from longrein._channels.telegram import poller, updates
from longrein._channels.telegram.api import open_api
from longrein._channels.telegram.channel import TelegramChannel
from longrein._config import Settings, Telegram
from longrein._core.concurrency import Background
from longrein._service.instance import sole_daemon, start_logging, withhold
from longrein._service.queue.desk import open_desk
from longrein._service.runner.runner import Runner
from longrein._service.service import make_runner, work
from longrein._version import __version__
from longrein.agents import available_agents

_TIDY_EVERY = 600.0

_log = logging.getLogger("longrein")


async def run_daemon(settings: Settings, state: Path) -> None:
    """Until it is cancelled. What is running then goes on at the next start."""
    with sole_daemon(state), contextlib.suppress(asyncio.CancelledError):
        start_logging(state, settings.without_secrets)
        withhold(settings)
        _log_setup(settings)
        async with open_desk(settings, state) as desk:
            if not desk.shared_url:  # Whoever asked died with the last daemon, so an answer would be lost.
                for asked in await desk.asks.all():
                    await desk.asks.withdraw_all_of(asked.job)
            runner = make_runner(settings, state, desk)
            await work(runner, _chat(settings.telegram, runner) if settings.telegram else asyncio.Future())
    _log.info("Stopped.")


async def _chat(telegram: Telegram, runner: Runner) -> None:
    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(contextlib.closing(ChatStore(runner.state)))
        api = await stack.enter_async_context(open_api(telegram.bot_token, telegram.api_url))
        background = await stack.enter_async_context(Background())
        channel = TelegramChannel(api, telegram.max_message_length)
        bot = Bot(
            settings=runner.settings,
            state=runner.state,
            store=store,
            channel=channel,
            inbox=Inbox(store),
            outbox=Outbox(store, channel, background, runner.settings.secrets),
            desk=runner.desk,
            runner=runner,
            background=background,
        )
        for command in COMMANDS:
            bot.add_command(command)
        await stack.enter_async_context(extended(bot))

        router = Router(bot, ACTIONS, functools.partial(updates.admits, telegram))
        router.recover()
        bot.outbox.resume()
        background.start(follow_jobs(bot))
        background.start(_tidy(bot, router))
        bot.publish_menu()
        await poller.poll(api, telegram, router.receive)


async def _tidy(bot: Bot, router: Router) -> None:
    """Forget what is old, and take up again what a full disk or a closed chat has held up."""
    while True:
        await asyncio.sleep(_TIDY_EVERY)
        try:
            router.resume()
            bot.outbox.resume()
            bot.store.prune()
        except sqlite3.Error as error:
            _log.error("Cannot tidy chat.db: %s.", error)


def _log_setup(settings: Settings) -> None:
    installed = [a.name for a in (*available_agents(), *settings.config.agents) if a.installed()]
    _log.info("longrein %s, with %s.", __version__, settings.file or "no config file")
    _log.info("Available agents: %s.", ", ".join(installed) or "none")
    for project in settings.projects.values():
        _log.info("Project %s: %s, %s.", project.name, project.path, project.access)
        if (project.agent not in installed) if project.agent else not installed:
            _log.warning(
                "Project %s needs %s, which is not installed.", project.name, project.agent or "an agent"
            )
    for warning in settings.warnings:
        _log.warning("%s", warning)
    if settings.telegram is None:
        _log.warning("There is no [telegram] table, so no chat is served. `longrein init` sets one up.")

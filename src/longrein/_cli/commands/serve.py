"""`longrein serve`."""

import asyncio
import contextlib
import logging
from typing import TYPE_CHECKING

import click

from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import prepare, state_folder
from longrein._core.imports.extras import require_extra

if TYPE_CHECKING:
    from longrein._service.runner.runner import Runner

config_option = click.option(
    "--config", metavar="FILE", help="Default: config.toml in $LONGREIN_HOME, else ./devbridge.config.json."
)


def require_serve_extra() -> None:
    require_extra("serve", "cronsim", "dbos", "jinja2", "starlette", "uvicorn")


@click.command()
@config_option
def serve(config: str | None) -> None:
    """Run the daemon, which takes tasks from Telegram, GitHub and `tasks submit`, until it is stopped.

    \b
    Examples:
      longrein serve
      longrein serve --config devbridge.config.json
    """
    from longrein._config import find_config, load_settings

    state = prepare(state_folder())
    settings = load_settings(find_config(state, config))
    require_serve_extra()
    from longrein._service.daemon import run_daemon

    run_until_interrupted(run_daemon(settings, state, run_faces))


async def run_faces(runner: "Runner") -> None:
    """The channels and the HTTP server, until one of them fails."""
    from longrein._channels.follower import follow
    from longrein._channels.registry import open_channels
    from longrein._core.concurrency import abandon

    async with open_channels(runner) as channels, contextlib.AsyncExitStack() as stack:
        if webhooks := runner.settings.webhooks:
            from longrein._http.server import serving

            audiences = [channel.audience for channel in channels if channel.audience]
            await stack.enter_async_context(serving(webhooks, audiences))
        if web := runner.settings.web:
            from longrein._web.server import page_served

            await stack.enter_async_context(page_served(runner.settings, web, runner.state, runner.desk))
        elif not channels:
            logging.getLogger("longrein").warning("No chat is served. `longrein init` sets one up.")
        work = [asyncio.create_task(channel.receive()) for channel in channels]
        work += (
            asyncio.create_task(follow(runner.tasks, runner.desk.changed, channel)) for channel in channels
        )
        if runner.settings.schedules:
            from longrein._channels.schedules import keep_schedules

            work.append(asyncio.create_task(keep_schedules(runner, channels)))
        stack.push_async_callback(abandon, *work)
        await asyncio.gather(*work, asyncio.Future())

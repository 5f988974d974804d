"""`longrein serve`, put together. It is handed its faces, and knows none of them."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from longrein._config import Settings
from longrein._service.instance import sole_daemon, start_logging, withhold
from longrein._service.queue.desk import open_desk
from longrein._service.runner.runner import Runner
from longrein._service.service import make_runner, work
from longrein._version import __version__

_log = logging.getLogger("longrein")


async def run_daemon(settings: Settings, state: Path, faces: Callable[[Runner], Awaitable[object]]) -> None:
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
            await work(runner, faces(runner))
    _log.info("Stopped.")


def _log_setup(settings: Settings) -> None:
    installed = settings.config.installed_agents()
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

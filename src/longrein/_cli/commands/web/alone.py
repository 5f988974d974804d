"""The page outside `longrein serve`."""

import asyncio
import contextlib
import sys
import threading
import webbrowser
from pathlib import Path

from longrein._cli.terminal.console import Console
from longrein._config import Settings, Web
from longrein._git.repository import find_repository
from longrein._service.daemon import run_daemon
from longrein._service.instance import running_daemon
from longrein._service.queue.desk import Desk, open_desk
from longrein._tasks.tasks import Tasks
from longrein._web.keys import new_key
from longrein._web.office import CHANNEL
from longrein._web.server import page_served


async def serve_alone(settings: Settings, web: Web, state: Path, *, opens: bool) -> None:
    """It runs the queue too, unless that is a daemon's job."""
    repository = await find_repository(Path.cwd())

    async def serve(desk: Desk) -> None:
        async with page_served(
            settings, web, state, desk, repository.root if repository else None
        ) as address:
            invite(state, address, opens=opens)
            await asyncio.Future()

    with contextlib.suppress(asyncio.CancelledError):
        async with open_desk(settings, state) as desk:
            # A daemon with another config may have left tasks, which ours would refuse.
            origins = {
                job.origin.channel for job in await Tasks(state, desk).untold() if job.is_open and job.origin
            }
            if running_daemon(state) is not None or settings.channels or origins - {CHANNEL}:
                await serve(desk)
        await run_daemon(settings, state, lambda runner: serve(runner.desk))


def invite(state: Path, address: str, *, opens: bool) -> None:
    Console(sys.stdout).line(link := f"{address}/?key={new_key(state)}")
    sys.stdout.flush()
    if opens:  # A browser in the terminal would not return.
        threading.Thread(target=webbrowser.open, args=(link,)).start()

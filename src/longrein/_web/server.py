"""Serving the page, on its own or inside the daemon."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from pathlib import Path

from uvicorn.protocols.http.h11_impl import H11Protocol

from longrein._channels.channel import Channel
from longrein._channels.follower import follow
from longrein._config import Settings, Web
from longrein._core.concurrency import Background
from longrein._core.disk import locks
from longrein._core.errors import UsageError
from longrein._http.server import running
from longrein._service.queue.desk import Desk
from longrein._tasks.model.report import Report
from longrein._tasks.model.standing import Standing
from longrein._tasks.store.database import State
from longrein._web.app import application
from longrein._web.guard import guarded
from longrein._web.office import CHANNEL, Office

_log = logging.getLogger("longrein")


def running_page(state: Path) -> str | None:
    """Its address."""
    return (state / "web.lock").read_text() or None if locks.is_held(state / "web.lock") else None


@contextlib.asynccontextmanager
async def page_served(
    settings: Settings, web: Web, state: Path, desk: Desk, here: Path | None = None
) -> AsyncIterator[str]:
    """Yields its address. `here` is a project to offer besides those that are known."""
    (lock := state / "web.lock").touch(mode=0o600)
    office = Office(settings, web, state, desk, here)
    # While a connection stays open, SQLite does not write out its log after each request.
    with _listen(web) as listener, locks.try_lock(lock) as is_the_first, State(state):
        host = (
            "127.0.0.1" if web.bind in ("0.0.0.0", "::") else f"[{web.bind}]" if ":" in web.bind else web.bind
        )
        address = f"http://{host}:{listener.getsockname()[1]}"
        if is_the_first:
            lock.write_text(address)
        app = guarded(application(office), state, (web.bind, *web.hosts))
        async with running(app, listener, _PageConnection), Background() as background:
            background.start(follow(office.tasks, desk.changed, _PageChannel()))
            _log.info("The page is at %s. `longrein web` prints a link to it.", address)
            yield address


def _listen(web: Web) -> socket.socket:
    try:
        return socket.create_server(
            (web.bind, web.port), family=socket.AF_INET6 if ":" in web.bind else socket.AF_INET
        )
    except OSError as error:
        cause = f"Cannot serve the page on {web.bind}, port {web.port}: {error.strerror}."
        raise UsageError(cause, "Choose another with --port, or in [web].", code="config") from None


class _PageConnection(H11Protocol):
    def shutdown(self) -> None:
        self.transport.abort()  # A stream of events never ends by itself.


class _PageChannel(Channel):
    """The page reads reports where they lie, so all that is left is to note them as told."""

    name = CHANNEL

    async def receive(self) -> None:
        await asyncio.Future()

    async def report(self, job: Standing, report: Report) -> None:
        pass

"""The process that keeps a session's task running between its hooks. It ends with the agent."""

import asyncio
import contextlib
import gc
import json
import signal
import socket
import time
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._core.concurrency import abandon, first_of, settled
from longrein._core.disk.state import state_folder
from longrein._hooks import protocol
from longrein._hooks.events import HookEvent
from longrein._hooks.session import HookedSession
from longrein._process.family import if_readable
from longrein._tasks.tasks import Tasks

if TYPE_CHECKING:
    import psutil

_IDLE = 15 * 60
_POLL = 0.25
_MESSAGE_LIMIT = 256 * 1024 * 1024
_GO_BETWEENS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "env", "timeout")


def serve(listener: socket.socket, name: Path, agent: str, session_id: str) -> None:
    gc.set_threshold(50_000)
    try:
        tasks = Tasks(state_folder())
        tasks.preload()
        asyncio.run(_Resident(HookedSession(tasks, agent, session_id)).serve(listener))
    finally:
        name.with_suffix(".sock").unlink(missing_ok=True)
        name.with_suffix(".lock").unlink(missing_ok=True)


class _Resident:
    def __init__(self, session: HookedSession) -> None:
        self._session = session
        self._agent: psutil.Process | None = None
        self._last_heard = time.monotonic()
        self._waiting_hooks = 0

    async def serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[None] = loop.create_future()
        loop.add_signal_handler(signal.SIGTERM, ended.cancel)
        server = await asyncio.start_unix_server(self._attend, sock=listener, limit=_MESSAGE_LIMIT)
        while not await settled(ended, _POLL) and self._is_needed():
            await self._session.notice_interrupt()
        server.close()
        await self._session.close()

    def _is_needed(self) -> bool:
        if self._agent and not _is_alive(self._agent):
            return False
        limit = _IDLE * (1 if self._agent or not self._session.is_busy else 24)
        is_in_use = self._waiting_hooks or (self._agent and self._session.is_busy)
        return bool(is_in_use) or time.monotonic() - self._last_heard < limit

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._waiting_hooks += 1
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, ValueError):
            try:
                message = json.loads(await reader.readline())
                event = HookEvent.of(message["event"])
                if event.kind != protocol.START:
                    await self._answer(event, message["pid"], reader, writer)
            finally:
                self._waiting_hooks, self._last_heard = self._waiting_hooks - 1, time.monotonic()

    async def _answer(
        self, event: HookEvent, hook: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """The work is cancelled if the hook goes away, as it does when the user interrupts it."""
        if (
            event.kind == protocol.PROMPT or self._agent is None
        ):  # A session can be resumed by another process.
            self._agent = _agent_above(hook)
        working, left = asyncio.create_task(self._reply(event)), asyncio.create_task(reader.read())
        try:
            while not left.done():
                await first_of(working, left, within=protocol.PULSE)
                writer.write(json.dumps(working.result()).encode() + b"\n" if working.done() else b"\n")
                if working.done():
                    return await writer.drain()
        finally:
            await abandon(working, left)

    async def _reply(self, event: HookEvent) -> protocol.Reply:
        try:
            return await self._session.reply(event)
        except Exception as error:
            traceback.print_exc()
            said = protocol.nothing_verified(f"longrein failed: {error!r}.")
            return protocol.to_the_user(said) if event.kind == protocol.STOP else {}


def _agent_above(hook: int) -> "psutil.Process | None":
    import psutil

    with if_readable():
        process = psutil.Process(hook).parent()
        while process and process.name() in _GO_BETWEENS:
            process = process.parent()
        return process
    return None


def _is_alive(process: "psutil.Process") -> bool:
    with if_readable():
        return process.is_running() and process.status() != "zombie"
    return False

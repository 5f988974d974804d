"""A running child process, owned by a context manager."""

import asyncio
import contextlib
import os
import shutil
import signal
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import cast

from longrein._core.concurrency import settled, uninterrupted
from longrein._core.errors import LongreinError
from longrein._process import watchdog
from longrein._process.family import TERMINATE_GRACE, Family

Sink = Callable[[bytes], None]

_DRAIN_GRACE = 1.0
_POLL = 0.02


class CannotStartError(LongreinError):
    code = "missing-tool"


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """Search the PATH of `env`, less its relative entries, which a repository could fill."""
    folders = [folder for folder in env.get("PATH", os.defpath).split(os.pathsep) if folder.startswith("/")]
    return shutil.which(name, path=os.pathsep.join(folders))


class Child(asyncio.SubprocessProtocol):
    """Both pipes are always drained into the sinks, so the process can never block on them."""

    def __init__(self, on_stdout: Sink, on_stderr: Sink | None, family: Family, *, forks: bool) -> None:
        loop = asyncio.get_running_loop()
        self._sinks = {1: on_stdout, 2: on_stderr or on_stdout}
        self._family = family
        self._forks = forks
        self._exited: asyncio.Future[int] = loop.create_future()
        self._drained: asyncio.Future[None] = loop.create_future()
        self._stopping: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    def write(self, data: bytes) -> None:
        """Queue bytes for stdin. If the process has gone, `wait` tells."""
        if self._stdin and not self._stdin.is_closing():
            self._stdin.write(data)

    def close_stdin(self) -> None:
        if self._stdin:
            self._stdin.close()

    async def wait(self) -> int:
        """The exit code, negative for a signal, once the output is in and no descendant is left."""
        await settled(self._exited, None)
        await self.stop()
        return self._exited.result()

    async def stop(self, patience: float = 0) -> None:
        """Close stdin and wait `patience` seconds; then terminate, then kill, the whole family."""
        self._stopping = self._stopping or asyncio.create_task(self._stop(patience))
        await uninterrupted(self._stopping)

    async def _stop(self, patience: float) -> None:
        if not self._exited.done():
            self.close_stdin()
            await asyncio.sleep(0)
            self._family.living()  # Noted now: a parent that exits takes the trail to its children along.
            await settled(self._exited, patience)
        elif not self._forks and await settled(self._drained, _DRAIN_GRACE):
            self._transport.close()
            return
        if self._family.signal(signal.SIGTERM) and not await self._gone(self._family.living):
            await self._gone(lambda: self._family.signal(signal.SIGKILL))
        await settled(self._exited, TERMINATE_GRACE)
        await settled(self._drained, _DRAIN_GRACE)
        self._transport.close()

    async def _gone(self, remaining: Callable[[], object]) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(TERMINATE_GRACE):
                while remaining():
                    await asyncio.sleep(_POLL)
                return True
        return False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport | None, self._transport.get_pipe_transport(0))
        self._open_pipes = {fd for fd in (1, 2) if self._transport.get_pipe_transport(fd)}
        self._family.found(self.pid)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._sinks[fd](data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes and not self._drained.done():
            self._drained.set_result(None)

    def process_exited(self) -> None:
        self._exited.set_result(cast(int, self._transport.get_returncode()))


@contextlib.asynccontextmanager
async def spawn(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    on_stdout: Sink,
    on_stderr: Sink | None = None,
    stdin: bool = True,
    patience: float = 0,
    forks: bool = True,
) -> AsyncIterator[Child]:
    """Start a program in its own session, so that Ctrl-C reaches us and we end it in order.

    With no `on_stderr` the two streams are one pipe, which keeps their order. `forks=False` promises
    that the program leaves nothing behind when it ends by itself, which saves the search. Such a program
    may also finish if we are killed, so that git does not leave a file half written.
    """
    program = argv[0] if os.sep in argv[0] else find_program(argv[0], env)
    if program is None:
        raise CannotStartError(f"{argv[0]} was not found on PATH.", "Install it, or add its folder to PATH.")
    family = Family()
    child = Child(on_stdout, on_stderr, family, forks=forks)
    if forks:
        watchdog.watch(family.mark)
    starting = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            program,
            *argv[1:],
            cwd=cwd,
            env=family.marked({**env, "PWD": str(cwd)}),
            stdin=PIPE if stdin else DEVNULL,
            stdout=PIPE,
            stderr=PIPE if on_stderr else STDOUT,
            start_new_session=True,
        )
    )
    try:
        try:
            await uninterrupted(starting)
        except (OSError, ValueError) as error:
            raise CannotStartError(f"Cannot start {program}: {error}.", "Check its installation.") from None
        if forks:
            watchdog.watch(family.mark, session=child.pid)
            # Loaded while the child starts, not while the user waits for it to end.
            asyncio.get_running_loop().call_later(_POLL, import_module, "psutil")
        yield child
    finally:
        try:
            if starting.done() and not starting.cancelled() and not starting.exception():
                await child.stop(patience)
        finally:
            watchdog.release(family.mark)

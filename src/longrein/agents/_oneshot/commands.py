"""Plain commands, for editors and runners that want a program's output and no events."""

import asyncio
import codecs
import contextlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from longrein import _process
from longrein._core.concurrency import Signal, first_of, settled, uninterrupted
from longrein._core.errors import UsageError
from longrein._core.text import well_formed
from longrein._git.repository import existing_folder, find_repository, initialize
from longrein._process import environments
from longrein.agents._model.contract import TOTAL_TIMEOUT

_KEPT = 64 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Command:
    """A program and all that it is started with. No shell is involved."""

    program: str | os.PathLike[str]
    args: Sequence[str] = ()
    stdin: str | bytes = ""
    cwd: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=environments.minimal, repr=False)
    """The whole environment. An agent's holds part of its access level, so always pass it on."""


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    """How a command ended."""

    stdout: str
    stderr: str
    """Of each stream, the first 16 MB and the last 48 MB are kept."""
    exit_code: int | None
    """Negative for a signal; None if it timed out."""
    timed_out: bool


class RunningCommand(Protocol):
    """A command in the background, as `start_command` gives it."""

    @property
    def pid(self) -> int:
        """Its process id."""

    @property
    def output(self) -> str:
        """stdout and stderr so far, in the order in which they came."""

    def __aiter__(self) -> AsyncIterator[str]:
        """The same, from its start and as it comes."""

    async def result(self) -> CommandResult:
        """Wait for its end."""

    async def kill(self) -> None:
        """Terminate it and all of its descendants; after 2 s, by force."""


class _CommandRun:
    def __init__(self, child: _process.Child, output: "_CommandOutput", timeout: float) -> None:
        self.pid = child.pid
        self._child = child
        self._output = output
        self._ending = asyncio.create_task(self._end(timeout))

    @property
    def output(self) -> str:
        return "".join(self._output.chunks)

    async def __aiter__(self) -> AsyncIterator[str]:
        seen = 0
        while seen < len(self._output.chunks) or not self._ending.done():
            if seen == len(self._output.chunks):
                await first_of(self._output.grown.next(), self._ending)
            else:
                seen += 1
                yield self._output.chunks[seen - 1]

    async def result(self) -> CommandResult:
        await settled(self._ending, None)
        return self._ending.result()

    async def kill(self) -> None:
        await self._child.stop()

    async def _end(self, timeout: float) -> CommandResult:
        exit_code = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                exit_code = await self._child.wait()
        await self._child.stop()
        stdout, stderr = map(str, self._output.streams)
        return CommandResult(stdout=stdout, stderr=stderr, exit_code=exit_code, timed_out=exit_code is None)


class _CommandOutput:
    def __init__(self) -> None:
        self.chunks: list[str] = []
        self.streams = (_process.Excerpt(_KEPT), _process.Excerpt(_KEPT))
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in self.streams]
        self._size = 0
        self.grown = Signal()

    def feed(self, stream: int, data: bytes) -> None:
        self.streams[stream].feed(data)
        if self._size <= _KEPT:
            self._size += len(data)
            cut = "\n[The rest is left out.]\n" if self._size > _KEPT else ""
            self.chunks.append(self._decoders[stream].decode(data) + cut)
        self.grown.send()


@contextlib.asynccontextmanager
async def start_command(command: Command, *, timeout: float = TOTAL_TIMEOUT) -> AsyncIterator[RunningCommand]:
    """Run a command in the background. Leaving the block ends it and its descendants."""
    if isinstance(command.args, str):
        raise UsageError("args takes a list of strings.", "No shell splits them for you.")
    if not (timeout or 0) > 0:
        raise UsageError(f"timeout is {timeout}.", "Give a number of seconds above 0.")
    output = _CommandOutput()
    async with _process.spawn(
        [os.fspath(command.program), *map(os.fspath, command.args)],
        cwd=existing_folder(command.cwd),
        env=command.env,
        on_stdout=lambda data: output.feed(0, data),
        on_stderr=lambda data: output.feed(1, data),
    ) as child:
        child.write(
            command.stdin if isinstance(command.stdin, bytes) else well_formed(command.stdin).encode()
        )
        child.close_stdin()
        running = _CommandRun(child, output, timeout)
        try:
            yield running
        finally:
            await child.stop()
            await uninterrupted(running.result())


async def run_command(command: Command, *, timeout: float = TOTAL_TIMEOUT) -> CommandResult:
    """Run a command to its end, or until the timeout."""
    async with start_command(command, timeout=timeout) as running:
        return await running.result()


def minimal_env(*names: str) -> dict[str, str]:
    """PATH, HOME, locale, proxy and certificate settings, and the names or patterns given."""
    return environments.minimal(names)


async def ensure_git_repo(folder: str | os.PathLike[str]) -> bool:
    """Run `git init` in a folder that is in no repository. True if it did."""
    path = existing_folder(folder)
    if await find_repository(path):
        return False
    await initialize(path)
    return True

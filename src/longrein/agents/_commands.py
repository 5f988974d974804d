"""Plain commands, for editors and runners that want a program's output and no events."""

import asyncio
import codecs
import contextlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import first_of, settled, uninterrupted
from longrein._core.errors import UsageError
from longrein._core.text import well_formed
from longrein._git.repository import existing_folder, find_repository, initialize
from longrein._process import environments
from longrein.agents._contract import TOTAL_TIMEOUT, Access, SessionOptions
from longrein.agents._registry import BUILT_IN, MODEL_PREFIXES, parse_model

_KEPT = 64 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Command:
    program: str | os.PathLike[str]
    args: Sequence[str] = ()
    stdin: str | bytes = ""
    cwd: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=environments.minimal, repr=False)
    """The whole environment. An agent's holds part of its access level, so always pass it on."""


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    stdout: str
    stderr: str
    """Of each stream, the first 16 MB and the last 48 MB are kept."""
    exit_code: int | None
    """Negative for a signal; None if it timed out."""
    timed_out: bool


class RunningCommand:
    def __init__(self, child: _process.Child, output: "_Output", timeout: float) -> None:
        self.pid = child.pid
        self._child = child
        self._output = output
        self._ending = asyncio.create_task(self._end(timeout))

    @property
    def output(self) -> str:
        """stdout and stderr so far, in the order in which they came."""
        return "".join(self._output.chunks)

    async def __aiter__(self) -> AsyncIterator[str]:
        """The same, from its start and as it comes."""
        seen = 0
        while seen < len(self._output.chunks) or not self._ending.done():
            if seen == len(self._output.chunks):
                await self._output.news(self._ending)
            else:
                seen += 1
                yield self._output.chunks[seen - 1]

    async def result(self) -> CommandResult:
        await settled(self._ending, None)
        return self._ending.result()

    async def kill(self) -> None:
        """Terminate it and all of its descendants; after 2 s, by force."""
        await self._child.stop()

    async def _end(self, timeout: float) -> CommandResult:
        exit_code = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                exit_code = await self._child.wait()
        await self._child.stop()
        stdout, stderr = map(str, self._output.streams)
        return CommandResult(stdout=stdout, stderr=stderr, exit_code=exit_code, timed_out=exit_code is None)


class _Output:
    def __init__(self) -> None:
        self.chunks: list[str] = []
        self.streams = (_process.Excerpt(_KEPT), _process.Excerpt(_KEPT))
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in self.streams]
        self._size = 0
        self._grown: asyncio.Future[None] | None = None

    def feed(self, stream: int, data: bytes) -> None:
        self.streams[stream].feed(data)
        if self._size <= _KEPT:
            self._size += len(data)
            cut = "\n[The rest is left out.]\n" if self._size > _KEPT else ""
            self.chunks.append(self._decoders[stream].decode(data) + cut)
        if self._grown:
            self._grown.set_result(None)
            self._grown = None

    async def news(self, ending: "asyncio.Task[CommandResult]") -> None:
        self._grown = self._grown or asyncio.get_running_loop().create_future()
        await first_of(self._grown, ending)


@contextlib.asynccontextmanager
async def start_command(command: Command, *, timeout: float = TOTAL_TIMEOUT) -> AsyncIterator[RunningCommand]:
    """Run a command in the background. Leaving the block ends it and its descendants."""
    if isinstance(command.args, str):
        raise UsageError("args takes a list of strings.", "No shell splits them for you.")
    if not (timeout or 0) > 0:
        raise UsageError(f"timeout is {timeout}.", "Give a number of seconds above 0.")
    output = _Output()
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
        running = RunningCommand(child, output, timeout)
        try:
            yield running
        finally:
            await child.stop()
            await uninterrupted(running.result())


async def run_command(command: Command, *, timeout: float = TOTAL_TIMEOUT) -> CommandResult:
    async with start_command(command, timeout=timeout) as running:
        return await running.result()


def one_shot_command(
    model: str, prompt: str, *, cwd: str | os.PathLike[str] = ".", access: Access = "readonly"
) -> Command:
    """The agent's own command for one prompt, from a model string such as `cli-claude/opus`.

    Nobody can be asked in such a run, so whatever is beyond the level is refused.
    """
    if (parsed := parse_model(model)) is None:
        prefixes = ", ".join(f"{prefix}/" for prefix in MODEL_PREFIXES)
        raise UsageError(f"The model {model!r} names no agent.", f"Start it with one of: {prefixes}.")
    if not prompt.strip():
        raise UsageError("The prompt is empty.", "Say what the agent should do.")
    options = SessionOptions(project=Path(cwd), access=access, model=parsed[1])
    return next(agent for agent in BUILT_IN if agent.name == parsed[0]).driver.one_shot(options, prompt)


def minimal_env(*also: str) -> dict[str, str]:
    """PATH, HOME, locale, proxy and certificate settings, and the names or patterns given."""
    return environments.minimal(also)


async def ensure_git_repo(folder: str | os.PathLike[str]) -> bool:
    """Run `git init` in a folder that is in no repository. True if it did."""
    path = existing_folder(folder)
    if await find_repository(path):
        return False
    await initialize(path)
    return True


def no_one_shot(agent: str, access: str) -> UsageError:
    cause = f"A one-shot {agent} cannot hold {access} access."
    return UsageError(cause, "Use chat() or a session, where longrein decides each request.", code="access")

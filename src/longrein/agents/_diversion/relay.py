"""The way from an agent's shell to longrein, and the three ways of sending that shell there."""

import asyncio
import contextlib
import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import Background, abandon, first_of
from longrein._core.disk.state import prepare
from longrein.agents._diversion import relay_client

Write = Callable[[bytes], None]
Handler = Callable[[str, Path, Write], Awaitable[int | None]]
"""Gets a script and its folder. Returns its exit code, or None to leave it to the agent's own shell."""

_SCRIPT_LIMIT = 16 * 1024 * 1024
_UNREAD_LIMIT = 16 * 1024 * 1024


class CommandRelay:
    def __init__(self, folder: Path, handler: Handler) -> None:
        self._folder = folder
        self._handler = handler
        self._client = shlex.join([sys.executable, "-I", "-S", relay_client.__file__, str(folder)])

    def rewritten(self, script: str, call_id: str) -> str:
        """For an agent whose commands can be replaced. The user's deny rules still see the old one."""
        return f"exec {self._client} {shlex.quote(call_id)}\n{script}"

    def as_bash(self, env: Mapping[str, str]) -> Path:
        """A program called bash, for an agent that looks for one on PATH."""
        real = shlex.quote(_process.find_program("bash", env) or "/bin/sh")
        (shim := self._folder / "bin/bash").parent.mkdir(exist_ok=True)
        shim.write_text(
            f"#!/bin/sh\nPATH=${{PATH#{shlex.quote(f'{shim.parent}:')}}}\nfor script; do :; done\n"
            f'[ -e {shlex.quote(str(self._folder))}/expecting ] || exec {real} "$@"\n'
            f'exec {self._client} "$script" {real} "$@"\n'
        )
        shim.chmod(0o700)
        return shim

    def first_on_path(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, "PATH": f"{self.as_bash(env).parent}:{env.get('PATH', os.defpath)}"}

    def as_bash_env(self) -> Path:
        """A file that bash reads before it runs a script, for an agent that starts it by its path."""
        (file := self._folder / "bash_env").write_text(
            f'unset BASH_ENV\n{self._client} "$BASH_EXECUTION_STRING"\n'
            f'set -- $?; [ "$1" = {relay_client.NOT_OURS} ] || exit "$1"; set --\n'
        )
        return file

    def expect(self, *, anything: bool) -> None:
        """While nothing is expected, the program called bash goes straight to the real one."""
        marker = self._folder / "expecting"
        if anything:
            marker.touch()
        else:
            marker.unlink(missing_ok=True)

    async def serve(self, token: str) -> None:
        loop, files = (
            asyncio.get_running_loop(),
            [self._folder / f"{token}.{end}" for end in ("in", "out", "code")],
        )
        reader = asyncio.StreamReader(limit=_SCRIPT_LIMIT)
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, ValueError):
            for file in files:
                stack.callback(file.unlink, missing_ok=True)
            os.mkfifo(files[0])
            pipe = stack.enter_context(os.fdopen(os.open(files[0], os.O_RDONLY | os.O_NONBLOCK), "rb"))
            stack.callback(
                (await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe))[0].close
            )
            os.mkfifo(files[1])
            request = json.loads(await reader.readline())
            back = stack.enter_context(os.fdopen(os.open(files[1], os.O_WRONLY | os.O_NONBLOCK), "wb"))
            output, _ = await loop.connect_write_pipe(asyncio.Protocol, back)
            stack.callback(lambda: output.abort() if output.get_write_buffer_size() else output.close())

            def write(data: bytes) -> None:
                if not output.is_closing() and output.get_write_buffer_size() < _UNREAD_LIMIT:
                    output.write(data)

            running = asyncio.ensure_future(self._handler(request["script"], Path(request["cwd"]), write))
            leaving = asyncio.create_task(reader.read())  # As when the agent ends a command at its timeout.
            try:
                await first_of(running, leaving)
                if running.done():
                    files[2].write_text(json.dumps(1 if running.cancelled() else running.result()))
                    output.close()
                    await leaving
            finally:
                await abandon(running, leaving)


@contextlib.asynccontextmanager
async def open_relay(state: Path, handler: Handler) -> AsyncIterator[CommandRelay]:
    """In the state folder, which confined commands cannot see."""
    loop = asyncio.get_running_loop()
    with tempfile.TemporaryDirectory(prefix="shell-", dir=prepare(state)) as folder:
        relay = CommandRelay(Path(folder), handler)
        os.mkfifo(f"{folder}/calls")
        calls = os.open(f"{folder}/calls", os.O_RDWR | os.O_NONBLOCK)
        async with Background() as background:

            def take(line: bytes) -> None:
                if re.fullmatch(rb"[0-9a-f]{16}", line):
                    background.start(relay.serve(line.decode()))

            lines = _process.Lines(take)
            loop.add_reader(calls, lambda: lines.feed(os.read(calls, 4096)))
            try:
                yield relay
            finally:
                loop.remove_reader(calls)
                os.close(calls)

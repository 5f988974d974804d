"""The tool that runs a command. Its docstring is for the model."""

import asyncio
import contextlib
import os
from collections.abc import Callable

from longrein import _process, ai
from longrein._core.text import printable
from longrein._process import environments
from longrein.agents._access.policy import Action
from longrein.agents._adapters.builtin.tools.gate import OUTPUT_LIMIT, explained, require
from longrein.agents._model.options import LaunchOptions
from longrein.agents._session.host import SessionHost

_LONGEST = 1800


class ShellTool:
    def __init__(self, host: SessionHost) -> None:
        self._host = host

    async def bash(self, command: str, timeout_seconds: int = 120) -> str:
        """Run a command in a new shell, with no input. What it leaves running in the background is ended."""
        options = self._host.options
        if not 0 < timeout_seconds <= _LONGEST:
            raise ai.ToolError(f"timeout_seconds goes from 1 to {_LONGEST}.")
        call_id, commands = os.urandom(8).hex(), self._host.commands
        action = Action(
            kind="command",
            tool="bash",
            command=command,
            cwd=options.folder,
            call_id=call_id,
            can_be_diverted=True,
        )
        await require(self._host, action)
        printed, exit_code = _process.Excerpt(OUTPUT_LIMIT), None
        try:
            with explained(), contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout_seconds):
                    if commands.diverts(action):
                        exit_code = await commands.run_if_expected(call_id, options.folder, printed.feed)
                    else:
                        exit_code = await self._run(command, printed.feed)
        finally:
            commands.ended(call_id, ok=exit_code == 0)
        output = printable(bytes(printed).decode(errors="replace"))
        if exit_code is None:
            raise ai.ToolError(f"It was ended after {timeout_seconds} s.\n{output}")
        if exit_code:
            raise ai.ToolError(f"Exit code {exit_code}.\n{output}")
        return output or "It succeeded, with no output."

    async def _run(self, command: str, write: Callable[[bytes], None]) -> int | None:
        env = child_environment(options := self._host.options)
        argv = [_process.find_program("bash", env) or "/bin/sh", "-c", "--", command]
        return (
            await _process.run(argv, cwd=options.folder, env=env, keep=1024, merge=True, tee=write)
        ).exit_code


def child_environment(options: LaunchOptions) -> dict[str, str]:
    env = environments.without_model_keys(options.environment(()))
    # Through a relative entry, an `ls` that needs no approval could be the repository's own.
    folders = [folder for folder in env.get("PATH", "").split(os.pathsep) if folder.startswith("/")]
    return {**env, "PATH": os.pathsep.join(folders) or os.defpath}

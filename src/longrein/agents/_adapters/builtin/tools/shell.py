"""The tool that runs a command. Its docstring is for the model."""

import os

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
        await require(self._host, Action(kind="command", tool="bash", command=command, cwd=options.folder))
        env = child_environment(options)
        with explained():
            outcome = await _process.run(
                [_process.find_program("bash", env) or "/bin/sh", "-c", "--", command],
                cwd=options.folder,
                env=env,
                timeout=timeout_seconds,
                keep=OUTPUT_LIMIT,
                merge=True,
            )
        output = printable(outcome.output)
        if outcome.exit_code is None:
            raise ai.ToolError(f"It was ended after {timeout_seconds} s.\n{output}")
        if outcome.exit_code:
            raise ai.ToolError(f"Exit code {outcome.exit_code}.\n{output}")
        return output or "It succeeded, with no output."


def child_environment(options: LaunchOptions) -> dict[str, str]:
    env = environments.without_model_keys(options.environment(()))
    # Through a relative entry, an `ls` that needs no approval could be the repository's own.
    folders = [folder for folder in env.get("PATH", "").split(os.pathsep) if folder.startswith("/")]
    return {**env, "PATH": os.pathsep.join(folders) or os.defpath}

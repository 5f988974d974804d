"""One agent at a task, with what it is granted and its session."""

import contextlib
import shlex
from pathlib import Path

from longrein._tasks.model.request import OpenSession
from longrein.agents import Agent, Session
from longrein.agents._internal import LaunchOptions


class Seat:
    def __init__(self, agent: Agent, options: LaunchOptions, open_session: OpenSession) -> None:
        self.agent = agent
        self.options = options
        self._open_session = open_session
        self._session: Session | None = None
        self._resources = contextlib.AsyncExitStack()

    @property
    def may_write(self) -> bool:
        """A command that was approved ahead can write at any level."""
        return self.options.access != "readonly" or bool(self.options.allow_commands)

    async def session(self) -> Session:
        """The agent starts when this is first asked for."""
        if self._session is None:
            opening = self._open_session(self.agent, self.options)
            self._session = await self._resources.enter_async_context(opening)
        return self._session

    async def leave(self) -> None:
        await self._resources.aclose()

    def continue_command(self, folder: Path, session_id: str) -> str:
        words = ["longrein", "run", "-C", str(folder), "--agent", self.agent.name]
        words += ["--model", self.options.model] if self.options.model else []
        # Never `full`: more access than the default is granted anew each time.
        words += ["--access", "readonly"] if self.options.access == "readonly" else []
        return shlex.join([*words, "--session", session_id])

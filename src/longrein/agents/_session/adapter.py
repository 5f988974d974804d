"""Making an `Agent` out of a function that connects to one."""

import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from longrein._core.values import Event, Usage
from longrein.agents._model.contract import AgentError, AgentStatus, Session, SessionOptions
from longrein.agents._session.driver import Connection, open_session


class Host(Protocol):
    """The side of a session that an adapter talks to. longrein provides it, and may add methods."""

    @property
    def options(self) -> SessionOptions:
        """Those that the session was opened with."""

    @property
    def cwd(self) -> Path:
        """Where the agent starts, and where relative paths do."""

    @property
    def refusal(self) -> str:
        """What to tell the agent of an action that was not permitted."""

    def environment(self, *names: str) -> dict[str, str]:
        """The agent's environment, given the names or patterns of the variables that it reads.

        From then on, the keys in it are masked in the log.
        """

    def started(
        self, session_id: str, *, model: str | None = None, billing: str | None = None, resumable: bool = True
    ) -> None:
        """The session is ready. If the agent cannot resume one, longrein keeps its history and replays it."""

    async def permit(
        self,
        kind: Literal["read", "edit", "command", "tool"],
        tool: str,
        *,
        paths: Sequence[str | os.PathLike[str]] = (),
        command: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        detail: str = "",
    ) -> bool:
        """Whether a tool call may go ahead, by the access level or by the user's approval.

        Give every path that a read or an edit touches; longrein follows their links. A command that only
        reads needs no approval, provided that `cwd` says where it runs. `detail` is shown to the user.
        """

    async def ask(self, question: str, *, choices: Sequence[str] = ()) -> str | None:
        """The user's answer, or None if nobody gave one."""

    def emit(self, event: Event) -> None:
        """Report a `TextDelta`, `ToolStarted`, `ToolCompleted` or `Notice`."""

    def changed(self, path: str | os.PathLike[str]) -> None:
        """A tool has changed this file."""

    def spend(self, usage: Usage, *, last: bool = False) -> None:
        """Add a request's usage as it ends, so that a limit can stop the turn. With `last` that is over."""

    def retrying(self, error: AgentError, *, attempt: int, delay_seconds: float | None = None) -> None:
        """Show a retry. Once retries have gone on long enough, longrein ends the turn with this error."""

    def heard(self) -> None:
        """The agent showed a sign of life, so the idle timeout starts again. Each event counts as one."""

    def log(self, text: str) -> None:
        """Add a line to the log that all agents share."""


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """An `Agent` on longrein's own session driver, which brings timeouts, approvals, resume and the log."""

    name: str
    connect: Callable[[Host, str | None], AbstractAsyncContextManager[Connection]]
    """Starts the agent, resuming the session if an id is given. Raises `SessionLostError` if that is gone."""
    on_clear: Callable[[str], Awaitable[None]] | None = None
    """Called with the id of a session that is cleared or has expired."""

    def installed(self) -> bool:
        return True

    async def status(self) -> AgentStatus:
        return AgentStatus(name=self.name, available=True)

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return open_session(self.name, self.connect, options)

    async def clear_session(self, session_id: str) -> None:
        if self.on_clear:
            await self.on_clear(session_id)

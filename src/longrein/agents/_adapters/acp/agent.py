"""Any other agent that speaks ACP."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from longrein import _process
from longrein._core.errors import UsageError
from longrein.agents._model.contract import AgentStatus, Session, SessionOptions
from longrein.agents._session.driver import Connection, open_session
from longrein.agents._session.host import SessionHost


@dataclass(frozen=True, kw_only=True)
class AcpAgent:
    """An agent that `command` starts, and that speaks the Agent Client Protocol on stdin and stdout."""

    name: str
    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables to set for it."""
    auth_method: str | None = None
    """The id of the way to log in, for an agent that offers several."""

    def __post_init__(self) -> None:
        if isinstance(self.args, str):
            raise UsageError("args takes a list of strings.", f"Write [{self.args!r}].")

    def installed(self) -> bool:
        return self._path is not None

    async def status(self) -> AgentStatus:
        missing = f"{self.command} was not found. Install it, or correct the agent's command."
        path = self._path
        return AgentStatus(name=self.name, available=bool(path), path=path, problem=None if path else missing)

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return open_session(self.name, self._connect, options, bound_to_folder=True)

    async def clear_session(self, session_id: str) -> None:
        """The protocol has nothing to clean up with."""

    @property
    def _path(self) -> str | None:
        found = _process.find_program(os.path.expanduser(self.command), {**os.environ, **self.env})  # noqa: PTH111
        return found and os.path.abspath(found)  # noqa: PTH100 - its links must stay, as in a virtual environment

    def _connect(self, host: SessionHost, resume: str | None) -> AbstractAsyncContextManager[Connection]:
        from longrein.agents._access.instructions import briefing
        from longrein.agents._adapters.acp.connection import connect_acp
        from longrein.agents._adapters.acp.launch import AcpLaunch

        if host.options.gated:
            host.notice(
                "access-gap",
                f"longrein holds {self.name} to its access level only where it asks for permission. "
                "What it does unasked, and which of the repository's settings it loads, is up to it.",
            )
        launch = AcpLaunch(
            argv=[self._path or self.command, *self.args],
            env={**host.options.environment(()), **self.env},
            login_remedy=f"Log in with {self.command} itself, or give the agent its key.",
            authenticates=True,
            auth_method=self.auth_method,
            preamble=briefing(host.options, own=(), loaded=False),
        )
        return connect_acp(host, resume, launch)

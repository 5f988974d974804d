"""Making an `Agent` out of a function that connects to one."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from longrein.agents._contract import AgentStatus, Session, SessionOptions
from longrein.agents._session import Connect, open_session


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """An agent on longrein's own session driver, which brings timeouts, approvals, resume and the log."""

    name: str
    connect: Connect
    on_clear: Callable[[str], Awaitable[None]] | None = None
    """Called with the id of a session that is cleared or has expired."""

    def installed(self) -> bool:
        return True

    async def status(self) -> AgentStatus:
        return AgentStatus(name=self.name, available=True)

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return open_session(self.name, self.connect, options)

    async def clean_up(self, session_id: str) -> None:
        if self.on_clear:
            await self.on_clear(session_id)

"""The built-in agent as the registry sees it."""

import contextlib
import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager

from longrein._core.errors import LongreinError
from longrein._core.imports.extras import require_extra
from longrein._version import __version__
from longrein.agents._adapters.builtin import models
from longrein.agents._model.contract import AgentStatus, Session, SessionOptions
from longrein.agents._session.driver import Connection, open_session
from longrein.agents._session.host import SessionHost


class BuiltinAgent:
    name = "builtin"
    _reports_every_call = True

    def installed(self) -> bool:
        return models.default(os.environ) is not None

    async def status(self) -> AgentStatus:
        try:
            _require_libraries()
            model = models.settle(None, os.environ)
        except LongreinError as error:
            return AgentStatus(name=self.name, available=False, problem=str(error))
        login = f"{model.billing(os.environ)}, for {model}"
        return AgentStatus(name=self.name, available=True, version=__version__, login=login)

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return open_session(self.name, _connect, options)

    async def clear_session(self, session_id: str) -> None:
        from longrein.agents._adapters.builtin.transcript import delete

        delete(session_id)


@contextlib.asynccontextmanager
async def _connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    _require_libraries()
    from longrein.agents._adapters.builtin.connection import connect

    async with connect(host, resume) as connection:
        yield connection


def _require_libraries() -> None:
    require_extra("ai", "pydantic_ai", "anthropic", "openai", "bracex")

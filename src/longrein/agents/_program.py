"""An agent that is a program on PATH."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from longrein import _process
from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._process import environments
from longrein.agents._contract import AgentError, AgentStatus, Session, SessionOptions
from longrein.agents._host import Host
from longrein.agents._session import Connect, Connection, open_session

_STATUS_TIMEOUT = 10.0


@dataclass(frozen=True, kw_only=True)
class ProgramAgent:
    name: str
    package: str
    """The npm package that installs it."""
    connect: Connect
    login: Callable[[Mapping[str, str]], Awaitable[str | None]]
    """Which login or key would pay in this environment. Raises `AgentError` if there is none."""

    def installed(self) -> bool:
        return _process.find_program(self.name, os.environ) is not None

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return open_session(self._connect, options)

    async def status(self) -> AgentStatus:
        env = environments.inherited()
        path = _process.find_program(self.name, env)
        if path is None:
            return AgentStatus(name=self.name, problem=str(self._missing()))
        version = login = problem = None
        try:
            async with asyncio.timeout(_STATUS_TIMEOUT):
                version = await self._version(path, env)
                login = await self.login(env)
        except TimeoutError:
            problem = f"{self.name} did not answer in {_STATUS_TIMEOUT:g} s. {self._reinstall}"
        except LongreinError as error:
            problem = str(error)
        return AgentStatus(name=self.name, path=path, version=version, login=login, problem=problem)

    @contextlib.asynccontextmanager
    async def _connect(self, host: Host, resume: str | None) -> AsyncIterator[Connection]:
        if _process.find_program(self.name, {**os.environ, **host.options.env}) is None:
            raise self._missing()
        async with self.connect(host, resume) as connection:
            yield connection

    async def _version(self, path: str, env: Mapping[str, str]) -> str | None:
        outcome = await _process.run([path, "--version"], cwd=Path("/"), env=env, keep=4096)
        if outcome.exit_code != 0:
            raise AgentError(f"{self.name} does not start: {one_line(outcome.output)}", self._reinstall)
        found = re.search(r"\d+\.\d+\.\d+", outcome.output)
        return found[0] if found else None

    def _missing(self) -> AgentError:
        remedy = f"Install it with `npm install -g {self.package}`."
        return AgentError(f"{self.name} was not found on PATH.", remedy, code="missing-program")

    @property
    def _reinstall(self) -> str:
        return f"Reinstall it with `npm install -g {self.package}@latest`."

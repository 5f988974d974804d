"""An agent that is a program on PATH."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, cast

from longrein import _process
from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._process import environments
from longrein.agents._model.contract import AgentError, AgentStatus, Session, SessionOptions
from longrein.agents._model.failures import ReportedError
from longrein.agents._model.options import LaunchOptions
from longrein.agents._session.driver import Connection, open_session
from longrein.agents._session.host import SessionHost

if TYPE_CHECKING:
    from longrein.agents._oneshot.commands import Command

STATUS_TIMEOUT = 10.0

_UNKNOWN_FLAG = r"(?i)(?:unknown|unexpected|unrecognized) (?:option|argument|subcommand|flag)"


class Driver(Protocol):
    """What the module behind a program provides."""

    def connect(self, host: SessionHost, resume: str | None) -> AbstractAsyncContextManager[Connection]: ...

    async def current_login(self, env: Mapping[str, str]) -> str | None:
        """Which login or key would pay. Raises `AgentError` if there is none."""

    def one_shot(self, options: LaunchOptions, prompt: str) -> "Command": ...


@dataclass(frozen=True, kw_only=True)
class ProgramAgent:
    name: str
    package: str
    """The npm package that installs it."""
    tested_version: str
    module: str
    """Its `Driver`, imported on first use so that a run loads one agent's code."""
    bound_to_folder: bool = False
    """It finds a session only from the folder where that began."""
    _asks_after_trying: bool = False
    """It runs a command in its sandbox first, so one that was refused may have done a part of its work."""
    _reports_every_call: ClassVar[bool] = True

    @property
    def driver(self) -> Driver:
        return cast(Driver, import_module(f"{__package__}.{self.module}"))

    def installed(self) -> bool:
        return _process.find_program(self.name, os.environ) is not None

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        return open_session(self.name, self._connect, options, bound_to_folder=self.bound_to_folder)

    async def clear_session(self, session_id: str) -> None:
        """The program's transcripts are the user's, and stay."""

    async def status(self) -> AgentStatus:
        env = environments.inherited()
        path = _process.find_program(self.name, env)
        if path is None:
            return AgentStatus(name=self.name, available=False, problem=str(self._missing()))
        status = AgentStatus(name=self.name, available=True, path=path)
        try:
            async with asyncio.timeout(STATUS_TIMEOUT - 1):  # Leaves a moment to end it.
                status = replace(status, version=await self._version(path, env))
                return replace(status, login=await self.driver.current_login(env))
        except TimeoutError:
            return replace(
                status, problem=f"{self.name} did not answer in time. Try `{self.name} --version`."
            )
        except LongreinError as error:
            return replace(status, problem=str(error))

    @contextlib.asynccontextmanager
    async def _connect(self, host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
        env = host.options.environment(())
        if (path := _process.find_program(self.name, env)) is None:
            raise self._missing()
        async with contextlib.AsyncExitStack() as stack:
            try:
                connection = await stack.enter_async_context(self.driver.connect(host, resume))
            except AgentError as error:
                if error.code in ("crashed", "agent", "protocol", "access"):
                    await self._check_age(path, env, error)
                raise
            yield connection

    async def _check_age(self, path: str, env: Mapping[str, str], error: AgentError) -> None:
        """A start that fails is blamed on the version only if that is older than the one we test."""
        version = None
        with contextlib.suppress(LongreinError, TimeoutError):
            async with asyncio.timeout(STATUS_TIMEOUT):
                version = await self._version(path, env)
        if (
            _numbers(version) < _numbers(self.tested_version)
            if version
            else isinstance(error, ReportedError) and re.search(_UNKNOWN_FLAG, error.detail)
        ):
            cause = f"{self.name} {version or 'as installed'} is too old for longrein"
            cause += f", which is tested with {self.tested_version}."
            raise AgentError(
                f"{cause} ({error.cause})", f"Upgrade with {self._install}.", code="too-old"
            ) from None

    async def _version(self, path: str, env: Mapping[str, str]) -> str | None:
        outcome = await _process.run([path, "--version"], cwd=Path("/"), env=env, keep=4096)
        if outcome.exit_code != 0:
            cause = f"{self.name} does not start: {one_line(outcome.output)}"
            raise AgentError(cause, f"Reinstall it with {self._install}.")
        found = re.search(r"\d{1,9}\.\d{1,9}\.\d{1,9}", outcome.output)
        return found[0] if found else None

    def _missing(self) -> AgentError:
        cause = f"{self.name} was not found on PATH."
        return AgentError(cause, f"Install it with {self._install}.", code="missing-tool")

    @property
    def _install(self) -> str:
        return f"`npm install -g {self.package}@latest`"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))

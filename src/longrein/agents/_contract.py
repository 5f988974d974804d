"""What every agent offers, and what it is given."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, get_args

from longrein._core.errors import LongreinError, UsageError
from longrein._core.state import state_folder
from longrein._core.values import Event
from longrein._git.repository import existing_folder
from longrein._process import environments
from longrein.agents._events import ApprovalRequested, QuestionAsked
from longrein.agents._shell import check_prefix
from longrein.agents._tools import common_name

Access = Literal["readonly", "read-write", "full"]
Approval = bool | Literal["always"]
Approve = Callable[[ApprovalRequested], Approval | Awaitable[Approval]]
Answer = Callable[[QuestionAsked], str | Awaitable[str | None] | None]

IDLE_TIMEOUT = 300.0
TOTAL_TIMEOUT = 3600.0


class AgentError(LongreinError):
    """The agent could not finish its turn."""

    code = "agent"


class SessionLostError(AgentError):
    code = "session-lost"


@dataclass(frozen=True, kw_only=True)
class Image:
    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class McpServer:
    """A server that speaks MCP on its stdin and stdout."""

    command: str
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class SessionOptions:
    project: Path
    """The folder that the access level is about."""
    cwd: Path | None = None
    """Where the agent starts, if not at the project's top."""
    access: Access = "readonly"
    model: str | None = None
    session_id: str | None = None
    """A session to resume."""
    trusted: bool = False
    """Whether the project's own agent settings, hooks and MCP servers are loaded below `full`."""
    allow_commands: Sequence[str] = ()
    allow_rules: Sequence[str] = ()
    """Rules of earlier requests that were answered "always"."""
    allowed_tools: Sequence[str] | None = None
    """If given, every other tool is refused. It grants nothing."""
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    approve: Approve | None = None
    answer: Answer | None = None
    inherit_env: bool = False
    pass_env: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    idle_timeout: float = IDLE_TIMEOUT
    timeout: float = TOTAL_TIMEOUT
    """Seconds for one turn."""
    state: Path = field(default_factory=state_folder)

    def __post_init__(self) -> None:
        object.__setattr__(self, "project", existing_folder(self.project))
        object.__setattr__(self, "cwd", self.cwd and existing_folder(self.cwd))
        if self.access not in get_args(Access):
            levels = ", ".join(get_args(Access))
            raise UsageError(f"No access level is called {self.access!r}.", f"Choose one of: {levels}.")
        for name in ("allow_commands", "allow_rules", "allowed_tools", "pass_env"):
            if isinstance(value := getattr(self, name), str):
                raise UsageError(f"{name} takes a list of strings.", f"Write [{value!r}].")
        for name in ("timeout", "idle_timeout"):
            if not (getattr(self, name) or 0) > 0:
                raise UsageError(f"{name} is {getattr(self, name)}.", "Give a number of seconds above 0.")
        for prefix in self.allow_commands:
            check_prefix(prefix)
        for name in self.mcp_servers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
                raise UsageError(f"An MCP server cannot be called {name!r}.", "Use letters, digits, - and _.")

    @property
    def folder(self) -> Path:
        return self.cwd or self.project

    @property
    def loads_project_settings(self) -> bool:
        return self.trusted or self.access == "full"

    @property
    def gated(self) -> bool:
        """Whether any tool call might be refused."""
        return self.access != "full" or self.allowed_tools is not None

    def offers(self, tool: str) -> bool:
        return self.allowed_tools is None or common_name(tool) in map(common_name, self.allowed_tools)

    def environment(self, own_variables: Iterable[str]) -> dict[str, str]:
        """The agent's environment, given the names or patterns of the variables that it reads."""
        wanted = (*own_variables, *self.pass_env)
        return {
            **(environments.inherited() if self.inherit_env else environments.minimal(wanted)),
            **self.env,
        }


@dataclass(frozen=True, kw_only=True)
class AgentStatus:
    name: str
    available: bool
    path: str | None = None
    version: str | None = None
    login: str | None = None
    """Which login or key would pay."""
    problem: str | None = None
    """Why it would not work, with the remedy."""


class Session(Protocol):
    @property
    def id(self) -> str | None:
        """Known once the session has started. It changes if a lost session is replaced."""

    def send(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        """Run one turn. A failure is not raised: the one `TurnCompleted` at the end carries it."""

    async def cancel(self) -> None:
        """End the running turn. The session stays usable."""


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    def installed(self) -> bool:
        """A quick answer that starts nothing."""

    async def status(self) -> AgentStatus: ...

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        """Start the agent without waiting for it. Leaving the block ends all of its processes."""

    async def clean_up(self, session_id: str) -> None:
        """Drop whatever is kept for a session that was cleared or has expired."""


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111

"""What every agent offers, and what it is given."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, get_args

from longrein._core.errors import LongreinError, UsageError
from longrein._core.values import Event
from longrein._git.repository import existing_folder
from longrein.agents._access.shell import check_prefix
from longrein.agents._model.events import ApprovalRequested, QuestionAsked

Access = Literal["readonly", "read-write", "full"]
"""What an agent may do without approval."""


@dataclass(frozen=True)
class Refusal:
    """A no, with a reason for the agent."""

    reason: str

    def __bool__(self) -> bool:
        return False


Approval = bool | Literal["always"] | Refusal
Approve = Callable[[ApprovalRequested], Approval | Awaitable[Approval]]
"""Answers a request for approval with True, False, "always" or a `Refusal`."""
Answer = Callable[[QuestionAsked], str | Awaitable[str | None] | None]
"""Answers an agent's question. With None, the agent is told to use its own judgement."""

IDLE_TIMEOUT = 300.0
TOTAL_TIMEOUT = 3600.0


class AgentError(LongreinError):
    """The agent could not finish its turn."""

    code = "agent"


class SessionLostError(AgentError):
    """The session to resume is gone or damaged. An adapter raises it, and longrein starts a new one."""

    code = "session-lost"


@dataclass(frozen=True, kw_only=True)
class Image:
    """A picture that goes with a prompt."""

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
    """How to open a session."""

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
    """Commands that start with one of these are approved ahead."""
    allowed_tools: Sequence[str] | None = None
    """If given, every other tool is refused. It grants nothing."""
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    approve: Approve | None = None
    answer: Answer | None = None
    inherit_env: bool = False
    """Whether the agent gets this process's environment, and not a minimal one."""
    pass_env: Sequence[str] = ()
    """Names or patterns of variables to add to the minimal environment."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables to set."""
    idle_timeout: float = IDLE_TIMEOUT
    """Seconds that the agent may be silent, while no tool runs and nobody is being asked."""
    timeout: float = TOTAL_TIMEOUT
    """Seconds for one turn."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "project", existing_folder(self.project))
        object.__setattr__(self, "cwd", self.cwd and existing_folder(self.cwd))
        if self.access not in get_args(Access):
            levels = ", ".join(get_args(Access))
            raise UsageError(f"No access level is called {self.access!r}.", f"Choose one of: {levels}.")
        for name in ("allow_commands", "allowed_tools", "pass_env"):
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


@dataclass(frozen=True, kw_only=True)
class AgentStatus:
    """Whether an agent is installed, and whether it would work."""

    name: str
    available: bool
    path: str | None = None
    version: str | None = None
    login: str | None = None
    """Which login or key would pay."""
    problem: str | None = None
    """Why it would not work, with the remedy."""


class Session(Protocol):
    """An agent that is running, with its history. It takes one turn at a time."""

    @property
    def id(self) -> str | None:
        """Known once the session has started. It changes if a lost session is replaced."""

    def send(self, prompt: str, *, images: Sequence[Image] = ()) -> AsyncIterator[Event]:
        """Run one turn. A failure is not raised: the one `TurnCompleted` at the end carries it."""

    async def cancel(self) -> None:
        """End the running turn. The session stays usable."""


class Agent(Protocol):
    """Takes tasks, and works in a repository. `Adapter` is the short way to write one."""

    @property
    def name(self) -> str:
        """As in `--agent`."""

    def installed(self) -> bool:
        """A quick answer that starts nothing."""

    async def status(self) -> AgentStatus:
        """A thorough answer, which may run the program."""

    def open(self, options: SessionOptions) -> AbstractAsyncContextManager[Session]:
        """Start the agent without waiting for it. Leaving the block ends all of its processes."""

    async def clear_session(self, session_id: str) -> None:
        """Drop whatever is kept for a session that was cleared or has expired."""

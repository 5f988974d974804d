"""What every agent offers, and what it is given."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, get_args

from longrein._core.errors import LongreinError, UsageError
from longrein._core.values import Event
from longrein._git.repository import existing_folder
from longrein._process import environments
from longrein.agents._events import ApprovalRequested, QuestionAsked
from longrein.agents._shell import check_prefix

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
    approve: Approve | None = None
    answer: Answer | None = None
    inherit_env: bool = False
    pass_env: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    idle_timeout: float = IDLE_TIMEOUT
    timeout: float = TOTAL_TIMEOUT
    """Seconds for one turn."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "project", existing_folder(self.project))
        object.__setattr__(self, "cwd", self.cwd and existing_folder(self.cwd))
        if self.access not in get_args(Access):
            levels = ", ".join(get_args(Access))
            raise UsageError(f"No access level is called {self.access!r}.", f"Choose one of: {levels}.")
        for name in ("allow_commands", "allow_rules", "pass_env"):
            if isinstance(value := getattr(self, name), str):
                raise UsageError(f"{name} takes a list of strings.", f"Write [{value!r}].")
        for name in ("timeout", "idle_timeout"):
            if not getattr(self, name) > 0:
                raise UsageError(f"{name} is {getattr(self, name)}.", "Give a number of seconds above 0.")
        for prefix in self.allow_commands:
            check_prefix(prefix)

    @property
    def folder(self) -> Path:
        return self.cwd or self.project

    @property
    def loads_project_settings(self) -> bool:
        return self.trusted or self.access == "full"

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
    path: str | None = None
    version: str | None = None
    login: str | None = None
    """Which login or key would pay."""
    problem: str | None = None
    """Why it would not work, with the remedy."""

    @property
    def available(self) -> bool:
        return self.path is not None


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


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111

"""A task's spec, together with what cannot be stored: callbacks, agent objects and secrets."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict, Unpack

from longrein._config import Config
from longrein._core.errors import UsageError
from longrein._tasks.model.attachments import read_attachments
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.model.steering import Steering
from longrein.agents import Access, Agent, Answer, Approve, McpServer, Session, SessionOptions
from longrein.agents._internal import IDLE_TIMEOUT, TOTAL_TIMEOUT

if TYPE_CHECKING:
    from longrein._tasks.model.checkpoint import Checkpoint

ID_LENGTH = 12
DELEGATED = "LONGREIN_DELEGATED"
"""Set for the agent of a task that another agent began."""

OpenSession = Callable[[Agent, SessionOptions], AbstractAsyncContextManager[Session]]


class TaskOptions(TypedDict, total=False):
    """The keyword arguments of `run` and `start`."""

    project: str | os.PathLike[str]
    agent: str | Agent | Sequence[str | Agent] | None
    fallback: str | Agent | Sequence[str | Agent] | None
    wait_all: bool
    plan: bool
    review: str | Agent | None
    wait_for_limit: bool
    worktree: bool
    max_cost: float | None
    max_tokens: int | None
    model: str | None
    access: Access | None
    allow_commands: Sequence[str]
    sandbox: bool
    approve: Approve | None
    answer: Answer | None
    continue_last: bool
    session_id: str | None
    attachments: Sequence[str | os.PathLike[str]]
    fix_rounds: int
    verify: bool
    memory: bool
    allow_test_changes: bool
    coverage: bool
    gates: bool
    proof: bool
    proof_timeout: float | None
    strict: bool
    close_gaps: bool
    timeout: float
    idle_timeout: float
    pass_env: Sequence[str]
    mcp_servers: Mapping[str, McpServer]


@dataclass(frozen=True, kw_only=True)
class Durability:
    """For a task that is started again after an interruption."""

    id: str
    resumes: "Checkpoint | None"
    keep: "Callable[[Checkpoint], Awaitable[None]]"
    """The next stage waits for it."""
    is_cut_off: Callable[[], bool]
    """Whether it is being cancelled only to be started again."""
    may_move: bool = False
    """Whether the next start can be on another machine, so that a checkpoint has to hold the work."""


@dataclass(frozen=True, kw_only=True)
class EarlierSnapshot:
    objects: Path
    tree: str
    at_ns: int


@dataclass(frozen=True, kw_only=True)
class Guest:
    """For a turn that the user began in their own agent. It neither waits for the tree nor leaves it."""

    check_timeout: float
    """For each verification, since the agent's hook waits only so long."""
    hid_calls: Callable[[], bool]
    """Whether the agent may have used tools that longrein was not told of."""
    idle_since_ns: Callable[[], int | None]
    """For a turn that never stopped: when its last call ended. What changed later is the user's."""
    since: EarlierSnapshot | None = None
    """What changed after it counts as this turn's."""


@dataclass(frozen=True, kw_only=True)
class TaskRequest:
    spec: TaskSpec
    agent_objects: Mapping[int, Agent] = field(default_factory=dict)
    """Those that a program gave in place of a name, by their place in `lineup`."""
    reviewer: Agent | None = None
    """Likewise."""
    approve: Approve | None = None
    answer: Answer | None = None
    asks_a_person: bool = False
    """Whether `approve` does. A program's own is asked about every command, and "always" stays exact."""
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    inherit_env: bool = False
    preamble: str = ""
    """Sent before the prompt, and kept out of the report."""
    config: Config | None = None
    """In place of the state folder's."""
    open_session: OpenSession = lambda agent, options: agent.open(options)
    without_secrets: Callable[[str], str] = str
    """Keeps the daemon's own secrets out of the event log."""
    durability: Durability | None = None
    guest: Guest | None = None
    steering: Steering = field(default_factory=Steering)
    usual_commands: Sequence[str] = ()
    """The config's `allow_commands`. Unlike the spec's, they do not hold at readonly."""
    prefers_own_session: bool = False
    """Whether `continue_last` takes one from an agent's own program that is newer than the last task."""
    is_delegated: bool = False

    @property
    def lineup(self) -> list[str | Agent | None]:
        """The agents and then the fallbacks. None is the default agent."""
        names = (*(self.spec.agents or [None]), *self.spec.fallbacks)
        return [self.agent_objects.get(place, name) for place, name in enumerate(names)]

    @property
    def resumes(self) -> "Checkpoint | None":
        return self.durability.resumes if self.durability else None

    def session_options(self) -> SessionOptions:
        """Raises `UsageError` for a folder, a level or a limit that no session can have."""
        spec = self.spec
        return SessionOptions(
            project=spec.project,
            access=spec.level,
            allow_commands=spec.allow_commands,
            allowed_tools=spec.allowed_tools,
            pass_env=spec.pass_env,
            timeout=TOTAL_TIMEOUT if spec.timeout is None else spec.timeout,
            idle_timeout=IDLE_TIMEOUT if spec.idle_timeout is None else spec.idle_timeout,
            approve=self.approve,
            answer=self.answer,
            mcp_servers=self.mcp_servers,
            inherit_env=self.inherit_env,
            env={DELEGATED: "1"} if self.is_delegated else {},
        )


def new_task_id() -> str:
    return os.urandom(ID_LENGTH // 2).hex()


def make_request(
    prompt: str, *, inherit_env: bool = False, piped: BinaryIO | None = None, **options: Unpack[TaskOptions]
) -> TaskRequest:
    """Raises `UsageError` for bad input. An attachment called `-` is read from `piped`."""
    known, given = TaskOptions.__annotations__, dict[str, Any](options)
    if unknown := given.keys() - known.keys():
        raise TypeError(f"Unknown argument {min(unknown)!r}. Known: {', '.join(known)}.")
    for name, items in (("attachments", "files"), ("allow_commands", "strings"), ("pass_env", "strings")):
        if isinstance(value := given.get(name, ()), str | os.PathLike):
            raise UsageError(f"{name} takes a list of {items}.", f"Write [{os.fspath(value)!r}].")
        given[name] = tuple(value)
    agents, fallbacks = _several(given.pop("agent", None)), _several(given.pop("fallback", None))
    beside: dict[str, Any] = {
        name: given.pop(name) for name in ("approve", "answer", "mcp_servers") if name in given
    }
    if not isinstance(reviewer := given.get("review"), str | None):
        beside["reviewer"], given["review"] = reviewer, reviewer.name
    given |= {
        "project": Path(given.get("project", ".")),
        "attachments": read_attachments(given["attachments"], piped=piped),
    }
    lineup = enumerate((*(agents or [""]), *fallbacks))
    request = TaskRequest(
        spec=TaskSpec(prompt=prompt, agents=_names(agents), fallbacks=_names(fallbacks), **given),
        agent_objects={place: agent for place, agent in lineup if not isinstance(agent, str)},
        inherit_env=inherit_env,
        **beside,
    )
    return replace(request, spec=replace(request.spec, project=request.session_options().project))


def _several(given: str | Agent | Sequence[str | Agent] | None) -> Sequence[str | Agent]:
    if given is None:
        return ()
    return given if isinstance(given, Sequence) and not isinstance(given, str) else (given,)


def _names(agents: Sequence[str | Agent]) -> tuple[str, ...]:
    return tuple(agent if isinstance(agent, str) else agent.name for agent in agents)

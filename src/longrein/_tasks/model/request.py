"""What the user asked for, checked before anything starts."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, Unpack

from longrein._config import FIX_ROUNDS, Config
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._tasks.model.attachments import Attachments, read_attachments
from longrein._tasks.model.limits import Budget
from longrein.agents import Access, Agent, Answer, Approve, McpServer, Session, SessionOptions
from longrein.agents._internal import IDLE_TIMEOUT, TOTAL_TIMEOUT

ID_LENGTH = 12
PROMPT_LIMIT = 8 * 1024 * 1024

OpenSession = Callable[[Agent, SessionOptions], AbstractAsyncContextManager[Session]]


class TaskOptions(TypedDict, total=False):
    """The keyword arguments of `run` and `start`."""

    project: str | os.PathLike[str]
    agent: str | Agent | Sequence[str | Agent] | None
    fallback: str | Agent | Sequence[str | Agent] | None
    wait_all: bool
    worktree: bool
    max_cost: float | None
    max_tokens: int | None
    model: str | None
    access: Access | None
    allow_commands: Sequence[str]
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
    timeout: float
    idle_timeout: float
    pass_env: Sequence[str]
    mcp_servers: Mapping[str, McpServer]


@dataclass(frozen=True, kw_only=True)
class TaskRequest:
    prompt: str
    session: SessionOptions
    """Its `project` is the folder that the user named, and its `timeout` bounds the whole task."""
    agent: str | Agent | None = None
    rivals: Sequence[str | Agent] = ()
    """Further agents, which make it a race."""
    fallbacks: Sequence[str | Agent] = ()
    wait_all: bool = False
    worktree: bool = False
    budget: Budget = field(default_factory=Budget)
    continue_last: bool = False
    names_access: bool = True
    """If not, a session that was readonly stays so."""
    attachments: Attachments = field(default_factory=Attachments)
    fix_rounds: int = FIX_ROUNDS
    verify: bool = True
    memory: bool = True
    allow_test_changes: bool = False
    coverage: bool = False
    state: Path = field(default_factory=state_folder)
    preamble: str = ""
    """Sent before the prompt, and kept out of the report."""
    config: Config | None = None
    """In place of the state folder's."""
    id: str | None = None
    """Given for a task that goes on where it was, if it is run again after an interruption."""
    open_session: OpenSession = lambda agent, options: agent.open(options)

    def __post_init__(self) -> None:
        if not self.prompt.strip():
            raise UsageError("The prompt is empty.", "Say what the agent should do.")
        if len(self.prompt) > PROMPT_LIMIT:
            raise UsageError(
                "The prompt is over 8 MB.", "Save the material in the project, and name the file."
            )
        if self.fix_rounds < 0:
            raise UsageError(f"Cannot run {self.fix_rounds} fix rounds.", "Give 0 or more.")
        if self.session.session_id is not None and self.continue_last:
            raise UsageError("Both the last session and a named one were asked for.", "Choose one.")
        if self.session.session_id is not None and not self.session.session_id.strip():
            raise UsageError("The session id is empty.", "`longrein tasks show` prints a task's.")
        if self.rivals and (self.continue_last or self.session.session_id or self.fallbacks):
            raise UsageError("A race cannot continue a session, or have a fallback.", "Name one agent.")
        if self.rivals and (not self.verify or self.session.access == "readonly"):
            raise UsageError("Only a verified change can win a race.", "Let the agents write, and verify.")


def new_task_id() -> str:
    return os.urandom(ID_LENGTH // 2).hex()


def make_request(prompt: str, *, inherit_env: bool = False, **options: Unpack[TaskOptions]) -> TaskRequest:
    if unknown := options.keys() - TaskOptions.__annotations__.keys():
        raise TypeError(
            f"Unknown argument {min(unknown)!r}. Known: {', '.join(TaskOptions.__annotations__)}."
        )
    if isinstance(attachments := options.get("attachments", ()), str | os.PathLike):
        raise UsageError("attachments takes a list of files.", f"Write [{os.fspath(attachments)!r}].")
    agents = _several(options.get("agent"))
    return TaskRequest(
        prompt=prompt,
        session=SessionOptions(
            project=Path(options.get("project", ".")),
            access=options.get("access") or "read-write",
            model=options.get("model"),
            session_id=options.get("session_id"),
            allow_commands=options.get("allow_commands", ()),
            approve=options.get("approve"),
            answer=options.get("answer"),
            inherit_env=inherit_env,
            pass_env=options.get("pass_env", ()),
            mcp_servers=options.get("mcp_servers", {}),
            timeout=options.get("timeout", TOTAL_TIMEOUT),
            idle_timeout=options.get("idle_timeout", IDLE_TIMEOUT),
        ),
        agent=agents[0] if agents else None,
        rivals=agents[1:],
        fallbacks=_several(options.get("fallback")),
        wait_all=options.get("wait_all", False),
        worktree=options.get("worktree", False),
        budget=Budget(max_cost=options.get("max_cost"), max_tokens=options.get("max_tokens")),
        names_access=options.get("access") is not None,
        continue_last=options.get("continue_last", False),
        attachments=read_attachments(attachments),
        fix_rounds=options.get("fix_rounds", FIX_ROUNDS),
        coverage=options.get("coverage", False),
        verify=options.get("verify", True),
        memory=options.get("memory", True),
        allow_test_changes=options.get("allow_test_changes", False),
    )


def _several(given: str | Agent | Sequence[str | Agent] | None) -> Sequence[str | Agent]:
    if given is None:
        return ()
    return given if isinstance(given, Sequence) and not isinstance(given, str) else (given,)

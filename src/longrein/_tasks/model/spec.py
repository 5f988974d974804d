"""What a task is asked to do."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from longrein._config import FIX_ROUNDS
from longrein._core.errors import UsageError
from longrein._tasks.model.attachments import Attachments
from longrein.agents import Access

if TYPE_CHECKING:
    from longrein._config import ProjectSettings

PROMPT_LIMIT = 8 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Thread:
    """What a task is about on GitHub."""

    repository: str
    issue: int | None = None
    pull: int | None = None
    title: str = ""
    commit: str | None = None
    """It starts there, in a worktree, and not from the user's tree."""
    base: str | None = None
    """Where the pull request left its base branch. The verdict covers all that has changed since."""
    is_foreign: bool = False
    """Whether the commit is a fork's, whose settings the user's trust does not cover."""


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """Flags, keywords and a project's settings fill the fields of the same names, or their plurals.

    It is stored as JSON, so no field is ever renamed, and a new one has a default.
    """

    prompt: str
    attachments: Attachments = field(default_factory=Attachments)
    project: Path
    """The folder that the user named."""
    agents: tuple[str, ...] = ()
    """Several race."""
    fallbacks: tuple[str, ...] = ()
    wait_all: bool = False
    model: str | None = None
    continue_last: bool = False
    session_id: str | None = None
    worktree: bool = False
    memory: bool = True
    plan: bool = False
    """The agent only reads, and proposes. The rest of the spec is for the task that carries that out."""
    review: str | None = None
    thread: Thread | None = None

    access: Access | None = None
    """With None it is read-write, but a session that was readonly stays so."""
    allow_commands: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] | None = None
    pass_env: tuple[str, ...] = ()
    sandbox: bool = False

    verify: bool = True
    fix_rounds: int = FIX_ROUNDS
    allow_test_changes: bool = False
    coverage: bool = False
    gates: bool = True
    proof: bool = True
    proof_timeout: float | None = None
    strict: bool = False
    close_gaps: bool = False
    """Whether gaps go back to the agent. The terminal and the config turn it on."""

    wait_for_limit: bool = False
    max_cost: float | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    """For the whole task. With None, here and below, the limit is that of the machine that runs it."""
    idle_timeout: float | None = None

    def __post_init__(self) -> None:
        if not self.prompt.strip():
            raise UsageError("The prompt is empty.", "Say what the agent should do.")
        if len(self.prompt) > PROMPT_LIMIT:
            remedy = "Save the material in the project, and name the file."
            raise UsageError("The prompt is over 8 MB.", remedy)
        if self.fix_rounds < 0:
            raise UsageError(f"Cannot run {self.fix_rounds} fix rounds.", "Give 0 or more.")
        for name in ("max_cost", "max_tokens", "proof_timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UsageError(f"{name} is {value}.", "Give a number above 0.")
        if self.strict and not (self.verify and self.proof):
            raise UsageError("strict has nothing to judge without the proof.", "Leave verify and proof on.")
        if self.review is not None and not (self.verify and self.review.strip()):
            raise UsageError(
                "A review needs an agent, and a change that passed.", "Name one, and leave verify on."
            )
        if self.plan and (self.is_a_race or self.access == "readonly"):
            raise UsageError(
                "A plan is one agent's, and is there to be carried out.", "Name one agent, and let it write."
            )
        if self.sandbox and self.access in ("readonly", "full"):
            raise UsageError(
                f"A sandbox has no meaning at {self.access} access.", "Leave one of the two out."
            )
        if self.session_id is not None and self.continue_last:
            raise UsageError("Both the last session and a named one were asked for.", "Choose one.")
        if self.session_id is not None and not self.session_id.strip():
            raise UsageError("The session id is empty.", "`longrein tasks show` prints a task's.")
        if self.is_a_race and (self.continue_last or self.session_id or self.fallbacks):
            raise UsageError("A race cannot continue a session, or have a fallback.", "Name one agent.")
        if self.is_a_race and (not self.verify or self.access == "readonly"):
            raise UsageError("Only a verified change can win a race.", "Let the agents write, and verify.")

    @property
    def is_a_race(self) -> bool:
        return len(self.agents) > 1

    @property
    def level(self) -> Access:
        """Its access, unless the session that it continues has less."""
        return self.access or "read-write"

    def under(self, project: "ProjectSettings") -> Self:
        """With all that a project's table in the config sets."""
        shared = {f.name: getattr(project, f.name) for f in fields(self) if hasattr(project, f.name)}
        return replace(self, project=project.path, agents=(project.agent,) if project.agent else (), **shared)

"""What a task reports."""

from dataclasses import dataclass, field
from typing import Any, Literal

from longrein._core.serialization import to_json
from longrein._core.values import Reason, Usage
from longrein.agents import Access
from longrein.verify import Grade, Verdict, Verification


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One turn of the agent's, and what verification made of it."""

    text: str
    verification: Verification | None = None
    agent: str | None = None


@dataclass(frozen=True, kw_only=True)
class Recalled:
    """An item of the project's memory that the agent was given."""

    id: str
    kind: str
    title: str


@dataclass(frozen=True, kw_only=True)
class Remark:
    """A reviewer's advice. Its place is in the change as the reviewer saw it."""

    path: str | None
    line: int | None
    message: str

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.path and self.line) if part)
        return f"{place}  {self.message}".strip()


@dataclass(frozen=True, kw_only=True)
class Review:
    """What a second agent made of a change that had passed."""

    agent: str
    remarks: tuple[Remark, ...]


Status = Literal["queued", "running", "completed", "cancelled", "error"]
OPEN = ("queued", "running")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One agent's task in a race."""

    id: str
    agent: str
    won: bool
    status: Status
    verdict: Verdict | None
    changed_files: tuple[str, ...]
    lines_added: int
    lines_removed: int
    seconds: float | None
    usage: Usage
    error: Reason | None
    branch: str | None
    grade: Grade | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """What a task did, and the evidence for it."""

    id: str
    agent: str | None
    """None if the task never started, and named no agent."""
    session_id: str | None = None
    status: Status = "running"
    text: str = ""
    changed_files: tuple[str, ...] = ()
    verdict: Verdict | None = None
    """That of the last attempt; None if it was not verified."""
    grade: Grade | None = None
    """That of its proof; None if it has none."""
    attempts: tuple[Attempt, ...] = ()
    usage: Usage = field(default_factory=Usage)
    error: Reason | None = None
    refused: tuple[str, ...] = ()
    notices: tuple[Reason, ...] = ()
    recalled: tuple[Recalled, ...] = ()
    prompt: str
    project: str
    access: Access
    model: str | None = None
    billing: str | None = None
    continue_command: str | None = None
    started_at: str
    seconds: float | None = None
    undone: bool = False
    worktree: str | None = None
    branch: str | None = None
    applied: bool = False
    candidates: tuple[Candidate, ...] = ()
    review: Review | None = None
    is_plan: bool = False
    """If so, `text` is the plan, and `continue_command` carries it out."""
    limit_resets_at: str | None = None
    """If it ended at a rate limit, and the agent said when."""

    @property
    def verification(self) -> Verification | None:
        """The evidence for `verdict`: that of the last attempt."""
        return self.attempts[-1].verification if self.attempts else None

    def to_dict(self) -> dict[str, Any]:
        """What `longrein run --json` prints."""
        return dict(to_json(self))


def had_a_round_set_aside(report: Report) -> bool:
    return any(notice.code.endswith("-left") for notice in report.notices)

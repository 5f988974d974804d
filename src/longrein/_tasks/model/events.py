"""The events that a task adds to those of its agent and its checks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from longrein._core.values import Event
from longrein._tasks.model.report import Recalled, Report, Review
from longrein.agents import Access
from longrein.verify import Verification

Emit = Callable[[Event], None]


@dataclass(frozen=True, kw_only=True)
class TaskStarted(Event):
    """The first event of every task. In a race, each candidate has its own."""

    type = "task.started"
    id: str
    agent: str
    access: Access


@dataclass(frozen=True, kw_only=True)
class MemoryRecalled(Event):
    """The agent is given these items with its next prompt."""

    type = "memory.recalled"
    items: tuple[Recalled, ...]


@dataclass(frozen=True, kw_only=True)
class MessageAdded(Event):
    """The user has added this to the running turn."""

    type = "message.added"
    text: str


@dataclass(frozen=True, kw_only=True)
class VerificationStarted(Event):
    """The turn changed these files, and their checks begin."""

    type = "verification.started"
    changed_files: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class VerificationCompleted(Event):
    """An attempt has its verdict."""

    type = "verification.completed"
    verification: Verification


@dataclass(frozen=True, kw_only=True)
class FixStarted(Event):
    """Failures or gaps go back to the agent."""

    type = "fix.started"
    round: int
    of: int


@dataclass(frozen=True, kw_only=True)
class ReviewStarted(Event):
    """This agent reads the change, which has passed."""

    type = "review.started"
    agent: str


@dataclass(frozen=True, kw_only=True)
class ReviewCompleted(Event):
    """Its remarks go back to the author, if it has any."""

    type = "review.completed"
    review: Review


@dataclass(frozen=True, kw_only=True)
class FallbackStarted(Event):
    """This agent takes the task over."""

    type = "fallback.started"
    agent: str
    because: str


@dataclass(frozen=True, kw_only=True)
class CandidateEvent(Event):
    """An event of one agent's task in a race."""

    type = "candidate.event"
    id: str
    agent: str
    event: Event

    def to_dict(self) -> dict[str, Any]:
        return {"type": self.type, "id": self.id, "agent": self.agent, "event": self.event.to_dict()}


@dataclass(frozen=True, kw_only=True)
class TaskCompleted(Event):
    """The last event of every task."""

    type = "task.completed"
    report: Report

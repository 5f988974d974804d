"""Where a job stands."""

from dataclasses import dataclass
from typing import Literal

from longrein._tasks.model.origin import Origin
from longrein._tasks.model.report import OPEN, Report


@dataclass(frozen=True, kw_only=True)
class Standing:
    id: str
    conversation: str
    session_key: str
    title: str
    origin: Origin | None
    status: Literal["queued", "running", "done", "told"]
    """It is done when it has a report, and told when that has gone to its origin."""
    stop: bool
    """Whether it was asked to."""
    starts: int
    """More than 1 after an interruption."""
    report: Report | None
    joined: str | None = None
    """The running job whose agent has been given its message."""

    @property
    def is_open(self) -> bool:
        return self.status in OPEN


@dataclass(frozen=True, kw_only=True)
class Ticket:
    """A job's place in line."""

    id: str
    number: int
    conversation: str
    agent: str | None
    starts: int

"""A job is a task as the queue keeps it. To users, both are tasks."""

import time
from dataclasses import dataclass, field
from typing import Literal

from longrein._config import ProjectSettings
from longrein._core.values import Reason
from longrein._service.cluster.remotes import Remote
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.limits import Budget
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.report import Report, Status
from longrein.agents import parse_model


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that it takes to run a task."""

    id: str
    conversation: str
    """Its jobs run one at a time, in order."""
    session_key: str
    """Jobs with one key share an agent's session."""
    prompt: str
    project: ProjectSettings
    attachments: Attachments = field(default_factory=Attachments)
    budget: Budget = field(default_factory=Budget)
    timeout: float | None = None
    fallbacks: tuple[str, ...] = ()
    coverage: bool = False
    remote: Remote | None = None
    """Where a worker fetches the project."""

    @property
    def agent(self) -> str | None:
        """The one that a worker must have for it. A model such as cli-claude/M names one too."""
        parsed = self.project.model and parse_model(self.project.model)
        return self.project.agent or (parsed[0] if parsed else None)

    def ending(self, status: Status, error: Reason | None = None, *, since: float | None = None) -> Report:
        """The report of a job that has no task's report."""
        return Report(
            id=self.id,
            agent=self.agent,
            status=status,
            error=error,
            prompt=self.prompt,
            project=str(self.project.path),
            access=self.project.access,
            started_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(since)),
        )


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Where a job stands."""

    id: str
    conversation: str
    session_key: str
    title: str
    origin: Origin | None
    """Where the face that submitted it will send its report."""
    status: Literal["queued", "running", "done", "told"]
    """It is done when it has a report, and told when that has gone to its origin."""
    stop: bool
    """Whether it was asked to."""
    starts: int
    """More than 1 after an interruption."""
    progress: str
    report: Report | None

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")

"""A job is a task as the queue keeps it. To users, both are tasks."""

from dataclasses import dataclass

from longrein._core.text import utc_stamp
from longrein._core.values import Reason
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.report import Report, Status
from longrein._tasks.model.spec import TaskSpec
from longrein.agents import parse_model


@dataclass(frozen=True, kw_only=True)
class Remote:
    """Where a worker fetches a project."""

    url: str
    ref: str
    folder: str
    """Where the agent starts, from the project's top."""


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str
    spec: TaskSpec
    conversation: str
    """Its jobs run one at a time, in order."""
    session_key: str
    """Jobs with one key share an agent's session."""
    origin: Origin | None = None
    granted_by: str | None = None
    """The project in the config that gives it its access, which is looked up again when it starts."""
    remote: Remote | None = None
    may_steer: bool = False
    """Whether it may join a turn that is running when it comes."""
    waits: int = 0
    """How often its work has been put off for a usage limit."""

    @property
    def agent(self) -> str | None:
        """The one that a worker must have for it. A model such as cli-claude/M names one too."""
        return next(iter(self.spec.agents or parse_model(self.spec.model or "") or ()), None)

    def ending(self, status: Status, error: Reason | None = None, *, since: float | None = None) -> Report:
        """The report of a job that has no task's report."""
        return Report(
            id=self.id,
            agent=self.agent,
            status=status,
            error=error,
            prompt=self.spec.prompt,
            project=str(self.spec.project),
            access=self.spec.level,
            is_plan=self.spec.plan,
            started_at=utc_stamp(since),
        )

"""Give a task to any coding agent. Get back a change that was built and tested, with the evidence."""

from longrein._core.imports.lazy import exports_of
from longrein._version import __version__

TYPE_CHECKING = False  # Not imported: `longrein --version` should load next to nothing.
if TYPE_CHECKING:
    from longrein._core.errors import LongreinError, UsageError
    from longrein._core.values import Event, Reason, Usage
    from longrein._service.history import TaskHistory
    from longrein._tasks.api import Task, run, start
    from longrein._tasks.model.events import (
        CandidateEvent,
        FallbackStarted,
        FixStarted,
        MemoryRecalled,
        MessageAdded,
        ReviewCompleted,
        ReviewStarted,
        TaskCompleted,
        TaskStarted,
        VerificationCompleted,
        VerificationStarted,
    )
    from longrein._tasks.model.report import Attempt, Candidate, Recalled, Remark, Report, Review, Status
    from longrein._tasks.model.request import TaskOptions

__all__ = [
    "Attempt",
    "Candidate",
    "CandidateEvent",
    "Event",
    "FallbackStarted",
    "FixStarted",
    "LongreinError",
    "MemoryRecalled",
    "MessageAdded",
    "Reason",
    "Recalled",
    "Remark",
    "Report",
    "Review",
    "ReviewCompleted",
    "ReviewStarted",
    "Status",
    "Task",
    "TaskCompleted",
    "TaskHistory",
    "TaskOptions",
    "TaskStarted",
    "Usage",
    "UsageError",
    "VerificationCompleted",
    "VerificationStarted",
    "__version__",
    "run",
    "start",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = exports_of(
        __name__, __all__, ["agents", "ai", "memory", "plugins", "testing", "verify"]
    )

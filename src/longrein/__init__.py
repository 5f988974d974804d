"""Give a task to any coding agent. Get back a change that was built and tested, with the evidence."""

from longrein._version import __version__

TYPE_CHECKING = False  # Not imported: `longrein --version` should load next to nothing.
if TYPE_CHECKING:
    from longrein._core.errors import LongreinError, UsageError
    from longrein._core.values import Event, Reason, Usage
    from longrein._tasks.api import Task, run, start
    from longrein._tasks.report import Attempt, Report

__all__ = [
    "Attempt",
    "Event",
    "LongreinError",
    "Reason",
    "Report",
    "Task",
    "Usage",
    "UsageError",
    "__version__",
    "run",
    "start",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        from importlib import import_module

        if name in __all__:
            for module in ("_core.errors", "_core.values", "_tasks.report", "_tasks.api"):
                if value := getattr(import_module(f"longrein.{module}"), name, None):
                    return value
        raise AttributeError(f"module 'longrein' has no attribute {name!r}")

    def __dir__():
        return __all__

"""Where a task stands between two stages of the loop."""

from dataclasses import dataclass
from typing import Literal

from longrein._tasks.model.report import Report
from longrein.verify import Failure

Stage = Literal["turn", "verify"]


@dataclass(frozen=True, kw_only=True)
class FailedTree:
    """The snapshot of an attempt that failed. A later one may not pass by dropping these tests."""

    tree: str
    failures: tuple[Failure, ...]


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """All that another process needs to go on. It is stored as JSON, so a new field has a default."""

    stage: Stage
    """The one that comes next."""
    report: Report
    rounds: int
    """The fix rounds that the present agent has been given."""
    handovers: int
    failed_trees: tuple[FailedTree, ...]
    patches: tuple[bytes, ...] | None
    """For another machine: one that leads to each failed tree, and a last one to the work so far.

    None if the task stays here, or if no patch can hold its work.
    """

"""Where a task stands between two stages of the loop."""

from dataclasses import dataclass
from typing import Literal

from longrein._tasks.model.report import Report
from longrein.verify import Failure

Stage = Literal["turn", "verify"]
Topic = Literal["gaps", "review"]


@dataclass(frozen=True, kw_only=True)
class FailedTree:
    """The snapshot of an attempt that failed. A later one may not pass by dropping these tests."""

    tree: str
    failures: tuple[Failure, ...]


@dataclass(frozen=True, kw_only=True)
class GapRound:
    """The one round that a task's gaps or its review get, and the attempt that passed before it."""

    about: Topic = "gaps"
    attempt: int
    tree: str
    files: tuple[str, ...]
    """Those that the task had changed by then."""
    state: Literal["open", "over", "set-aside"] = "open"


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
    """For another machine: one that leads to each of `trees`, and a last one to the work so far.

    None if the task stays here, or if no patch can hold its work.
    """
    gap_round: GapRound | None = None

    @property
    def trees(self) -> list[str]:
        """The snapshots that it names."""
        passed = [self.gap_round.tree] if self.gap_round and self.gap_round.state == "open" else []
        return [*(failed.tree for failed in self.failed_trees), *passed]

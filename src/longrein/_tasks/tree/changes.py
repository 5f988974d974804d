"""Showing and undoing what a finished task changed."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longrein._core.concurrency import uninterrupted
from longrein._core.disk import locks
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._git.repository import GitError, existing_folder, find_repository
from longrein._git.snapshots import Snapshots
from longrein._git.trees import SUBMODULE, Change, Entry, Trees, is_in_the_way
from longrein._tasks.model.report import Report
from longrein._tasks.store.database import after_a_change
from longrein._tasks.store.records import Delta, Record, TaskStore
from longrein._tasks.tree.recovery import passing_trees, recover
from longrein._tasks.worktrees.checkouts import Worktrees


@dataclass(frozen=True, kw_only=True)
class Undone:
    restored: Sequence[str]
    deleted: Sequence[str]
    kept: Sequence[str]
    worktree: str | None = None
    """Where this happened, if the task was not applied to the user's own tree."""


_NOTHING = Undone(restored=(), deleted=(), kept=())

Include = Callable[[Change, Sequence[str]], Awaitable[bool]]
"""Asked about each file that no event of the agent's explains, and given the names of them all."""


async def diff(store: TaskStore, record: Record, attempt: int | None = None) -> bytes:
    if attempt is not None:
        record = _as_of(record, attempt)
    if not _has_snapshots(record):
        return b""
    root = (record.unfinished_from and record.report.worktree) or record.report.project
    async with _opened(store, record, root) as (trees, delta):
        return await trees.patch(delta.before, delta.after) if delta else b""


async def undo(store: TaskStore, record: Record, *, include: Include) -> Undone:
    """All or nothing."""
    report = record.report
    if not _has_snapshots(record):
        return _NOTHING
    worktrees = Worktrees(store.state)
    worktree = worktrees.find(report.branch)
    if report.branch and not (worktree or report.applied):
        raise UsageError(f"Task {report.id} was discarded.", "There is nothing to undo.")
    elsewhere = str(worktree.path) if worktree and not report.applied else None
    root = elsewhere or report.project
    async with (
        locks.idle_working_tree(existing_folder(root), store.state.folder),
        _opened(store, record, root) as (trees, delta),
    ):
        undone = await _take_out(trees, delta, include) if delta else _NOTHING
        with after_a_change("The files were restored"):
            if worktree and elsewhere:
                await worktrees.save(worktree, f"Undo task {report.id}")
            elif worktree:  # Its work can be applied again, and must be kept.
                worktrees.mark_applied(worktree, worktree.start)
            store.save(replace(record, report=replace(report, undone=True)))
    return replace(undone, worktree=elsewhere)


def pushed_by_a_worker(report: Report) -> UsageError:
    return UsageError(f"A worker pushed the work of task {report.id}.", f"Fetch the branch {report.branch}.")


async def _take_out(trees: Trees, delta: Delta, include: Include) -> Undone:
    root, changes = trees.repository.root, await trees.changes(delta.before, delta.after)
    now = await _entries_now(trees, changes)
    changes = [change for change in changes if now.get(change.path) != change.old]
    asked = [change.path for change in changes if change.path in delta.unexplained]
    _check_untouched([c for c in changes if c.path not in delta.unexplained], changes, now, root)
    kept = [
        change.path
        for change in changes
        if _is_submodule(change) or (change.path in delta.unexplained and not await include(change, asked))
    ]
    changes = [change for change in changes if change.path not in kept]
    _check_untouched(changes, changes, await _entries_now(trees, changes), root)  # Asking takes time.
    try:
        old = {change.path: change.old for change in changes}
        await uninterrupted(trees.restore(old, id_length=len(delta.before), modes=delta.modes))
    except (GitError, OSError) as error:
        remedy = "No file was cut short. Free some space or mend the permissions, and undo again."
        raise LongreinError(f"Cannot restore the files: {error}", remedy, code="system") from None
    return Undone(
        restored=[change.path for change in changes if change.old],
        deleted=[change.path for change in changes if not change.old],
        kept=kept,
    )


def _as_of(record: Record, attempt: int) -> Record:
    count = max(len(record.report.attempts), len(record.earlier_deltas) + 1)
    if attempt == count:
        return record
    if attempt > count or len(record.earlier_deltas) + 1 < count:
        cause = f"No attempt {attempt} of task {record.report.id} is on record."
        raise UsageError(cause, "Leave out --attempt for its whole change.")
    report = replace(record.report, changed_files=())
    return replace(record, report=report, delta=record.earlier_deltas[attempt - 1], start=None)


def _has_snapshots(record: Record) -> bool:
    """False for a task that changed nothing."""
    report = record.report
    if report.branch and not report.worktree and record.delta is None:
        raise pushed_by_a_worker(report)
    if report.status in ("queued", "running"):
        raise UsageError(f"Task {report.id} is still running.", "Try again when it has ended.")
    if record.delta or record.start:
        return True
    if report.changed_files or record.was_killed:
        why = "it was killed" if record.was_killed else "it ran outside git"
        raise LongreinError(f"Task {report.id} has no snapshots: {why}.", "Look at the files themselves.")
    return False


@contextlib.asynccontextmanager
async def _opened(store: TaskStore, record: Record, root: str) -> AsyncIterator[tuple[Trees, Delta | None]]:
    repository = await find_repository(existing_folder(root))
    if repository is None or str(repository.root) != root:
        raise UsageError(f"{root} is no longer a git repository.", "Put it back first.")
    snapshots, start = store.snapshots_of(record.report.id), record.unfinished_from
    if not snapshots.is_dir():
        raise LongreinError(f"The snapshots of task {record.report.id} were pruned.", "Its report remains.")
    with passing_trees(await repository.unfiltered(), snapshots) as trees:
        yield trees, await recover(trees, snapshots, start) if start else record.delta


async def _entries_now(trees: Trees, changes: Sequence[Change]) -> dict[str, Entry]:
    with Snapshots(trees, leave_out_large=True) as snapshots:
        return await trees.entries(await snapshots.take(also=[change.path for change in changes]))


def _check_untouched(
    changes: Sequence[Change], going: Sequence[Change], now: Mapping[str, Entry], root: Path
) -> None:
    removed = {root / change.path for change in going if change.old is None}
    edited = [
        c.path
        for c in changes
        if now.get(c.path) != c.new or (c.old and is_in_the_way(root, c.path, removed))
    ]
    if edited:
        raise LongreinError(
            f"Nothing was undone: {listing(edited)} changed again after the task.",
            "Use `longrein tasks diff` to take its change out by hand.",
            code="conflict",
        )


def _is_submodule(change: Change) -> bool:
    return any(entry and entry.mode == SUBMODULE for entry in (change.old, change.new))

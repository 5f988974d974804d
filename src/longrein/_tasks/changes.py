"""Showing and undoing what a finished task changed."""

import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longrein._core import locks
from longrein._core.concurrency import uninterrupted
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._git.repository import existing_folder, find_repository
from longrein._git.snapshots import Snapshots
from longrein._git.trees import SUBMODULE, Change, Entry, Trees, is_in_the_way
from longrein._tasks.report import Report
from longrein._tasks.store import Delta, Record, Store
from longrein._tasks.worktrees import Worktrees


@dataclass(frozen=True, kw_only=True)
class Undone:
    restored: Sequence[str]
    deleted: Sequence[str]
    kept: Sequence[str]
    worktree: str | None = None
    """Where this happened, if the task was not applied to the user's own tree."""


async def diff(store: Store, record: Record) -> bytes:
    if (delta := _delta(record)) is None:
        return b""
    return await (await _trees(store, record, record.report.project)).patch(delta.before, delta.after)


async def undo(store: Store, record: Record, *, include: Callable[[Change], Awaitable[bool]]) -> Undone:
    """All or nothing. `include` is asked about each file that no event of the agent's explains."""
    if (delta := _delta(record)) is None:
        return Undone(restored=(), deleted=(), kept=())
    worktrees = Worktrees(store.state)
    worktree = worktrees.find(record.report.branch)
    in_worktree = not record.report.applied
    if record.report.branch and not (worktree or record.report.applied):
        raise UsageError(f"Task {record.report.id} was discarded.", "There is nothing to undo.")
    trees = await _trees(
        store, record, str(worktree.path) if worktree and in_worktree else record.report.project
    )
    root = trees.repository.root
    async with locks.idle_working_tree(root, store.state.folder):
        changes = await trees.changes(delta.before, delta.after)
        now = await _entries_now(trees, changes)
        changes = [change for change in changes if now.get(change.path) != change.old]
        _check_untouched([c for c in changes if c.path not in delta.unexplained], changes, now, root)
        kept = [
            change.path
            for change in changes
            if _is_submodule(change) or (change.path in delta.unexplained and not await include(change))
        ]
        changes = [change for change in changes if change.path not in kept]
        _check_untouched(changes, changes, await _entries_now(trees, changes), root)  # Asking takes time.
        await uninterrupted(trees.restore({c.path: c.old for c in changes}, id_length=len(delta.before)))
        if worktree and in_worktree:
            await worktrees.save(worktree, f"Undo task {record.report.id}")
        elif worktree:  # Its work can be applied again, and must be kept.
            worktrees.mark_applied(worktree, worktree.start)
    store.save(replace(record, report=replace(record.report, undone=True)))
    return Undone(
        restored=[change.path for change in changes if change.old],
        deleted=[change.path for change in changes if not change.old],
        kept=kept,
        worktree=str(root) if worktree and in_worktree else None,
    )


def pushed_by_a_worker(report: Report) -> UsageError:
    return UsageError(f"A worker pushed the work of task {report.id}.", f"Fetch the branch {report.branch}.")


def _delta(record: Record) -> Delta | None:
    report = record.report
    if report.branch and not report.worktree and record.delta is None:
        raise pushed_by_a_worker(report)
    if report.status in ("queued", "running"):
        raise UsageError(f"Task {report.id} is still running.", "Try again when it has ended.")
    if record.delta is None and (
        report.changed_files or (report.error and report.error.code == "interrupted")
    ):
        why = "it was killed" if report.error and report.error.code == "interrupted" else "it ran outside git"
        raise LongreinError(f"Task {report.id} has no snapshots: {why}.", "Look at the files themselves.")
    return record.delta


async def _trees(store: Store, record: Record, root: str) -> Trees:
    repository = await find_repository(existing_folder(root))
    if repository is None or str(repository.root) != root:
        raise UsageError(f"{root} is no longer a git repository.", "Put it back first.")
    if not store.snapshots_of(record.report.id).is_dir():
        raise LongreinError(f"The snapshots of task {record.report.id} were pruned.", "Its report remains.")
    return Trees(await repository.unfiltered(), store.snapshots_of(record.report.id))


async def _entries_now(trees: Trees, changes: Sequence[Change]) -> dict[str, Entry]:
    with tempfile.TemporaryDirectory(prefix="longrein-objects-") as objects:
        scratch = Trees(trees.repository, Path(objects))
        with Snapshots(scratch) as snapshots:
            return await scratch.entries(await snapshots.take(also=[change.path for change in changes]))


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

"""Showing and undoing what a task changed."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longrein._core.concurrency import uninterrupted
from longrein._core.disk import locks
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._git.repository import GitError, Repository, existing_folder, find_repository, open_repository
from longrein._git.snapshots import Snapshots
from longrein._git.trees import SUBMODULE, Change, Entry, Trees, is_in_the_way
from longrein._tasks.model.report import OPEN, Report
from longrein._tasks.store.database import after_a_change
from longrein._tasks.store.records import Delta, Record, Start, TaskStore
from longrein._tasks.tree.recovery import passing_trees, recover
from longrein._tasks.worktrees.checkouts import Worktrees


@dataclass(frozen=True, kw_only=True)
class Patch:
    data: bytes = b""
    notices: tuple[Reason, ...] = ()
    """What its reader could not tell from it."""


@dataclass(frozen=True, kw_only=True)
class Undone:
    restored: Sequence[str]
    deleted: Sequence[str]
    kept: Sequence[str]
    worktree: str | None = None
    """Where this happened, if the task was not applied to the user's own tree."""

    @property
    def in_words(self) -> str:
        groups = {"Restored": self.restored, "Deleted": self.deleted, "Left as they are:": self.kept}
        lines = [f"{verb} {listing(paths, 20)}." for verb, paths in groups.items() if paths]
        return "\n".join(lines) or "Nothing to restore."


NOTHING_UNDONE = Undone(restored=(), deleted=(), kept=())

Include = Callable[[Change, Sequence[str]], Awaitable[bool]]
"""Asked about each file that no event of the agent's explains, and given the names of them all."""


async def diff(store: TaskStore, record: Record, attempt: int | None = None) -> bytes:
    return (await patch_of(store, record, attempt)).data


async def patch_of(store: TaskStore, record: Record, attempt: int | None = None) -> Patch:
    """It takes no lock, and writes only to a temporary folder, so a running task does not notice."""
    report = record.report
    if report.status == "running" and store.find(report.id) is None:
        raise UsageError(f"Task {report.id} is still running, and not here.", "Try again when it has ended.")
    if attempt is not None:
        refuse_if_open(report)
        record = _as_of(record, attempt)
    if not has_snapshots(record):
        return Patch(notices=so_far(report, None))
    root = (unrecorded_since(record) and report.worktree) or report.project
    async with _opened(store, record, root) as (trees, delta):
        data = await trees.patch(delta.before, delta.after) if delta else b""
    return Patch(data=data, notices=so_far(report, delta))


async def undo(store: TaskStore, record: Record, *, include: Include) -> Undone:
    """All or nothing."""
    report = record.report
    refuse_if_open(report)
    if not has_snapshots(record):
        return NOTHING_UNDONE
    worktrees = Worktrees(store.state)
    worktree = worktrees.find(report.branch)
    if report.branch and not (worktree or report.applied):
        raise was_discarded(report)
    elsewhere = str(worktree.path) if worktree and not report.applied else None
    root = elsewhere or report.project
    async with (
        locks.idle_working_tree(existing_folder(root), store.state.folder),
        _opened(store, record, root) as (trees, delta),
    ):
        undone = await _take_out(trees, delta, include) if delta else NOTHING_UNDONE
        with after_a_change("The files were restored"):
            if worktree and elsewhere:
                await worktrees.save(worktree, f"Undo task {report.id}")
            elif worktree:  # Its work can be applied again, and must be kept.
                worktrees.mark_applied(worktree, worktree.start)
            store.save(replace(record, report=replace(report, undone=True)))
    return replace(undone, worktree=elsewhere)


def pushed_by_a_worker(report: Report) -> UsageError:
    return UsageError(f"A worker pushed the work of task {report.id}.", f"Fetch the branch {report.branch}.")


def was_discarded(report: Report) -> UsageError:
    return UsageError(f"Task {report.id} was discarded.", "There is nothing to undo.")


def refuse_if_open(report: Report) -> None:
    if is_open(report):
        raise UsageError(f"Task {report.id} is still running.", "Try again when it has ended.")


def is_open(report: Report) -> bool:
    return report.status in OPEN


def so_far(report: Report, delta: Delta | None) -> tuple[Reason, ...]:
    """What to say of the change of a task that has not ended."""
    if not is_open(report):
        return ()
    state = "still running" if report.status == "running" else "queued"
    notices = [Reason(code="unfinished", message=f"Task {report.id} is {state}. This is its change so far.")]
    if delta and delta.unexplained:
        message = f"{listing(delta.unexplained)} may have been changed by a command, by the checks or by you."
        notices.append(Reason(code="edited-meanwhile", message=message))
    return tuple(notices)


async def _take_out(trees: Trees, delta: Delta, include: Include) -> Undone:
    root, changes = trees.repository.root, await trees.changes(delta.before, delta.after)
    now = await entries_now(trees, [c.path for c in changes])
    changes = [change for change in changes if now.get(change.path) != change.old]
    asked = [change.path for change in changes if change.path in delta.unexplained]
    check_untouched([c for c in changes if c.path not in delta.unexplained], changes, now, root)
    kept = [
        change.path
        for change in changes
        if is_submodule(change) or (change.path in delta.unexplained and not await include(change, asked))
    ]
    changes = [change for change in changes if change.path not in kept]
    check_untouched(
        changes, changes, await entries_now(trees, [c.path for c in changes]), root
    )  # Asking takes time.
    await put_back(trees, changes, delta.modes)
    return undone_by(changes, kept)


async def put_back(trees: Trees, changes: Sequence[Change], modes: Mapping[str, int]) -> None:
    old = {change.path: change.old for change in changes}
    id_length = next((len(entry.object_id) for entry in old.values() if entry), 0)
    try:
        await uninterrupted(trees.restore(old, id_length=id_length, modes=modes))
    except (GitError, OSError) as error:
        remedy = "No file was cut short. Free some space or mend the permissions, and undo again."
        raise LongreinError(f"Cannot restore the files: {error}", remedy, code="system") from None


def undone_by(changes: Sequence[Change], kept: Sequence[str]) -> Undone:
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


def has_snapshots(record: Record) -> bool:
    """False for a task that changed nothing."""
    report = record.report
    if report.branch and not report.worktree and record.delta is None:
        raise pushed_by_a_worker(report)
    if record.delta or record.start:
        return True
    is_unwatched = report.status == "running" and open_repository(Path(report.project)) is None
    if report.changed_files or record.was_killed or (is_unwatched and report.access != "readonly"):
        why = "it was killed" if record.was_killed else "it ran outside git"
        raise LongreinError(f"Task {report.id} has no snapshots: {why}.", "Look at the files themselves.")
    return False


def unrecorded_since(record: Record) -> Start | None:
    """A task that was started again may have recorded what it had changed by then, and no more."""
    return record.start if record.report.status == "running" else record.unfinished_from


async def repository_of(root: str) -> Repository:
    repository = await find_repository(existing_folder(root))
    if repository is None or str(repository.root) != root:
        raise UsageError(f"{root} is no longer a git repository.", "Put it back first.")
    return await repository.unfiltered()


def kept_snapshots(store: TaskStore, report: Report) -> Path:
    if not (snapshots := store.snapshots_of(report.id)).is_dir():
        raise LongreinError(f"The snapshots of task {report.id} were pruned.", "Its report remains.")
    return snapshots


@contextlib.asynccontextmanager
async def _opened(store: TaskStore, record: Record, root: str) -> AsyncIterator[tuple[Trees, Delta | None]]:
    repository, start = await repository_of(root), unrecorded_since(record)
    snapshots, is_running = kept_snapshots(store, record.report), record.report.status == "running"
    with passing_trees(repository, snapshots) as trees:
        yield trees, await recover(trees, snapshots, start, is_running=is_running) if start else record.delta


async def entries_now(trees: Trees, paths: Iterable[str]) -> dict[str, Entry]:
    """Of the whole working tree, with these paths even if git ignores them."""
    with Snapshots(trees, leave_out_large=True) as snapshots:
        return await trees.entries(await snapshots.take(also=paths))


def check_untouched(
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


def is_submodule(change: Change) -> bool:
    return any(entry and entry.mode == SUBMODULE for entry in (change.old, change.new))

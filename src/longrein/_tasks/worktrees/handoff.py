"""What becomes of a worktree's work: applied or discarded."""

from dataclasses import dataclass, replace

from longrein._core.disk import locks
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._git import branches
from longrein._tasks.proof.unproven import bears_on_the_verdict
from longrein._tasks.store.database import after_a_change
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree.changes import pushed_by_a_worker
from longrein._tasks.worktrees.checkout_notes import stamp
from longrein._tasks.worktrees.checkouts import Worktree, Worktrees
from longrein._tasks.worktrees.leftovers import unlike_the_users
from longrein.verify import Verdict

BY_HAND = "Edits made after the task"


@dataclass(frozen=True, kw_only=True)
class Applied:
    files: tuple[str, ...]
    as_verified: bool
    """Whether the working tree is now just what the verdict was given for."""
    verdict: Verdict | None
    """That of the last task that bears on it."""
    left_out: tuple[str, ...]
    """What the task wrote where its branch cannot hold it, and the working tree lacks."""

    @property
    def warning(self) -> str:
        if self.verdict in ("passed", "skipped"):
            return ""
        return f"This change did not pass: {self.verdict or 'it was not verified'}."


async def apply(store: TaskStore, record: Record) -> Applied:
    worktrees, worktree = worktree_of(store, record)
    source = worktree.source
    async with worktrees.idle(worktree), locks.idle_working_tree(source.root, store.state.folder):
        tip = await worktrees.save(worktree, BY_HAND, by_hand=True)
        left_out = unlike_the_users(worktree, await worktrees.off_the_branch(worktree))
        large, copied_as = await worktrees.large_files_changed(worktree), worktree.notes.large
        untouched = [path for path in large if stamp(source.root / path) == copied_as[path]]
        try:
            changes, tree = await branches.bring_over(source, worktree.applied, tip, untouched=untouched)
        except branches.ConflictError as conflict:
            raise LongreinError(
                f"Nothing was applied: the change conflicts with yours in {listing(conflict.paths)}.",
                f"Merge the branch {worktree.branch} by hand, or discard it.",
                code="conflict",
            ) from None
        with after_a_change("The change was applied"):
            worktrees.mark_applied(worktree, tip)
            await worktrees.forget_hand_edits(worktree)
            tasks = store.on_branch(worktree.branch)
            # The branch has none of a task that was taken back in the worktree.
            on_it = [task for task in tasks if task.report.applied or not task.report.undone]
            for task in reversed(on_it):
                is_back = task.report.applied and worktree.applied == worktree.start
                undone = task.report.undone and not is_back
                store.save(replace(task, report=replace(task.report, applied=True, undone=undone)))
    verified = tasks[0].commit and await branches.tip(source, f"{tasks[0].commit}^{{tree}}")
    return Applied(
        verdict=next((task.report.verdict for task in on_it if bears_on_the_verdict(task.report)), None),
        files=tuple(c.path for c in changes),
        as_verified=tree == verified and not left_out and await _has_the_same_large_files(worktree, tip),
        left_out=tuple(left_out),
    )


async def _has_the_same_large_files(worktree: Worktree, tip: str) -> bool:
    """No tree holds them, so their stamps have to tell."""
    source, copied_as = worktree.source, worktree.notes.large
    for path in {*copied_as, *await branches.large_untracked(source)}:
        as_tested = stamp(worktree.path / path) if worktree.path.is_dir() else copied_as.get(path)
        if stamp(source.root / path) != as_tested and not await branches.tip(source, f"{tip}:{path}"):
            return False
    return True


async def discard_others(store: TaskStore, record: Record, *, force: bool = False) -> list[str]:
    """The worktrees of the other candidates in its race. Returns their branches."""
    if not record.report.candidates:
        raise UsageError(
            f"Task {record.report.id} does not hold the report of a race.", "Name the task that won it."
        )
    others = [
        c
        for c in record.report.candidates
        if c.id != record.report.id and Worktrees(store.state).find(c.branch)
    ]
    for candidate in () if force else others:  # All of them or none.
        await _refuse_hand_edits(*worktree_of(store, store.get(candidate.id)))
    for candidate in others:
        await discard(store, store.get(candidate.id), force=force)
    return [str(candidate.branch) for candidate in others]


async def discard(store: TaskStore, record: Record, *, force: bool = False) -> None:
    """What its tasks changed outlasts it, in their snapshots. Anything else goes only by `force`."""
    worktrees, worktree = worktree_of(store, record)
    async with worktrees.idle(worktree):
        if not force:
            await _refuse_hand_edits(worktrees, worktree)
        await worktrees.remove(worktree)
        with after_a_change("The worktree was removed"):  # Memory learns of it from the records.
            for task in reversed(store.on_branch(worktree.branch)):
                if not task.report.applied:
                    store.save(replace(task, discarded=True))


async def _refuse_hand_edits(worktrees: Worktrees, worktree: Worktree) -> None:
    if edited := await worktrees.edited_by_hand(worktree):
        raise LongreinError(
            f"Nothing was discarded: {worktree.branch} has edits or commits that no task accounts for, "
            f"in {listing(edited)}.",
            "Apply or copy them first, or give them up with --force.",
            code="hand-edits",
        )


def worktree_of(store: TaskStore, record: Record) -> tuple[Worktrees, Worktree]:
    report, worktrees = record.report, Worktrees(store.state)
    if report.branch is None:
        raise UsageError(
            f"Task {report.id} ran in your working tree, not in a worktree.",
            "`longrein tasks undo` takes its change out." if report.changed_files else "It changed nothing.",
        )
    if report.worktree is None:
        raise pushed_by_a_worker(report)
    if (worktree := worktrees.find(report.branch)) is None:
        raise UsageError(
            f"The worktree of task {report.id} was removed.", "`longrein tasks diff` still prints its change."
        )
    return worktrees, worktree

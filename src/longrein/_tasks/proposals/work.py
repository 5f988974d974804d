"""A session's work as a commit, wherever it was done."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._core.text import listing
from longrein._git import branches
from longrein._git.repository import Repository
from longrein._git.trees import Trees, compare, entries_of
from longrein._github.hosting import Hosting
from longrein._tasks.model.report import Report
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.views.commits import commit_message
from longrein._tasks.whole.members import members_of
from longrein._tasks.whole.patchwork import net_changes
from longrein._tasks.whole.steps import imprint_of
from longrein._tasks.worktrees.handoff import BY_HAND, worktree_of

_NOTES = (".md", ".rst", ".txt", ".log")  # A new one of these takes no part in a test.


class NothingToProposeError(UsageError):
    def __init__(self) -> None:
        super().__init__("The task changed nothing.", "There is nothing to propose.")


@dataclass(frozen=True, kw_only=True)
class Work:
    commit: str
    branch: str
    """The local one that holds it, and the name that it gets on GitHub."""
    target: str | None
    """The user's branch that it began on."""
    reports: Sequence[Report]
    """Of the tasks that are in it, oldest first."""
    start: str | None = None
    """The commit of the user's that it builds on."""
    was_edited_since: bool = False
    left_out: Sequence[str] = ()
    """What the tasks wrote, and a branch cannot hold."""
    had_other_work: bool = False
    """Whether the checks saw other files of the user's than it has."""
    own_commits: int = 0
    """Those of the user's that the pull request would hold besides."""


async def work_of(store: TaskStore, record: Record, hosting: Hosting, *, with_uncommitted: bool) -> Work:
    report = record.report
    if report.branch and report.worktree:
        return await _in_a_worktree(store, record, with_uncommitted=with_uncommitted)
    if report.branch:
        commit = await hosting.fetch(f"refs/heads/{report.branch}", hosting.own)
        return Work(commit=commit, branch=report.branch, target=None, reports=[report])
    if store.find(report.id) is None:
        raise NothingToProposeError  # A worker pushes a branch for any change.
    return await _in_the_users_tree(store, record, hosting.checkout, with_uncommitted=with_uncommitted)


async def _in_a_worktree(store: TaskStore, record: Record, *, with_uncommitted: bool) -> Work:
    worktrees, worktree = worktree_of(store, record)
    async with worktrees.idle(worktree):
        tip = await worktrees.save(worktree, BY_HAND, by_hand=True)
        left_out = await worktrees.off_the_branch(worktree)
    if tip == worktree.start:
        raise NothingToProposeError
    large = await worktrees.large_files_changed(worktree)
    if (worktree.has_uncommitted or large) and not with_uncommitted:
        raise _uncommitted(
            f"it with `git show {worktree.start[:12]}`" if worktree.has_uncommitted else listing(large)
        )
    tasks = store.on_branch(worktree.branch)
    # A task that had nothing to check vouches only for its own files.
    unchecked = [*takewhile(lambda task: task.report.verdict != "passed" or not task.commit, tasks)]
    last_checked = next((task.commit for task in tasks[len(unchecked) :]), None) or worktree.start
    accounted_for = {path for task in unchecked for path in task.report.changed_files}
    since = {change.path for change in await compare(worktree.source, last_checked, tip)}
    return Work(
        commit=tip,
        start=worktree.start,
        branch=worktree.branch,
        target=worktree.target,
        reports=[task.report for task in reversed(tasks) if task.report.applied or not task.report.undone],
        was_edited_since=tip != tasks[0].commit or bool(since - accounted_for),
        left_out=left_out,
    )


async def _in_the_users_tree(
    store: TaskStore, record: Record, checkout: Repository, *, with_uncommitted: bool
) -> Work:
    """On a branch of its own, without touching their files or index.

    The files are taken from the tree, since a task's snapshots have passed no filter such as git-crypt.
    """
    members = members_of(store, record)
    async with imprint_of(store, members.standing, record.report.project) as imprint:
        changes = await net_changes(imprint)
        last_seen = {path: steps[-1].new for path, steps in imprint.steps.items()}
    if not (changes and (head := await branches.tip(checkout, "HEAD"))):
        raise NothingToProposeError
    branch = f"longrein/{members.records[0].report.id}"
    parent = await branches.tip(checkout, f"refs/heads/{branch}") or head
    base = await checkout.text("merge-base", head, parent)
    large = {*await branches.large_untracked(checkout)} - changes.keys()
    tree = await branches.tree_now(checkout, without=large)
    now, committed, at_head = [await entries_of(checkout, name) for name in (tree, base, head)]
    edited = [path for path in changes if now.get(path) != last_seen[path]]
    theirs = [
        path
        for path, (first, *more) in changes.items()
        if (more or path in edited or first.old != committed.get(path)) and now.get(path) != at_head.get(path)
    ]
    if theirs and not with_uncommitted:
        raise _uncommitted(listing(theirs))
    proposed = await Trees(checkout, checkout.objects).graft(base, {path: now.get(path) for path in changes})
    reports = [each.report for each in members.standing]
    last = next(report for report in reversed(reports) if report.changed_files or report is reports[0])
    commit = await branches.commit(checkout, proposed, parent, commit_message(last))
    await checkout.git("update-ref", f"refs/heads/{branch}", commit)
    checked = {
        path for report in reports if report.verification for path in report.verification.changed_files
    }
    then = next((r.delta.head for r in reversed(members.standing) if r.delta and r.delta.head), base)
    others = [*await compare(checkout, proposed, tree), *await compare(checkout, then, base)]
    return Work(
        commit=commit,
        start=base,
        branch=branch,
        target=await checkout.ask("symbolic-ref", "--short", "--quiet", "HEAD"),
        reports=reports,
        was_edited_since=bool(edited),
        left_out=sorted(path for path in checked - now.keys() if Path(checkout.root, path).exists()),
        had_other_work=any(c.path not in changes and (c.old or not c.path.endswith(_NOTES)) for c in others),
    )


def _uncommitted(where: str) -> UsageError:
    return UsageError(
        "The task's work includes uncommitted work of yours, which a pull request would publish too.",
        f"See {where}, and allow it with --with-uncommitted.",
        code="uncommitted",
    )

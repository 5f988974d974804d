"""`tasks pr`. Each step can be repeated, so a call that was cut off is made good by the next."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from longrein._core.errors import LongreinError, UsageError
from longrein._github import pulls
from longrein._github.api import Json
from longrein._github.hosting import Hosting, hosting_of
from longrein._tasks.model.spec import Thread
from longrein._tasks.proposals.description import describe
from longrein._tasks.proposals.work import Work, work_of
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree.changes import is_open
from longrein._tasks.whole.account import account_of
from longrein._tasks.whole.members import members_of
from longrein._tasks.worktrees.checkouts import Worktrees


@dataclass(frozen=True, kw_only=True)
class Proposed:
    url: str
    left_out: tuple[str, ...]
    number: int
    commit: str
    draft: bool
    doubt: str | None
    """None if all of the work passed, or had nothing to check."""


@dataclass(frozen=True, kw_only=True)
class Wishes:
    with_uncommitted: bool = False
    draft: bool = False
    title: str | None = None
    only_if_passed: bool = False


async def propose(
    store: TaskStore,
    record: Record,
    thread: Thread | None,
    hosting: Hosting | None,
    wishes: Wishes,
) -> Proposed:
    """`thread` is that of the task itself."""
    report, is_ours = record.report, store.find(record.report.id) is not None
    is_ours &= not (report.branch and not report.worktree)  # A worker may share our state folder.
    whole = (await account_of(store, record)).report if is_ours else report
    if is_open(whole):
        raise UsageError("A task of that session has not ended.", "Wait for it, or cancel it.", code="busy")
    specs = (
        store.spec(each.report.id)
        for each in (reversed(members_of(store, record).standing) if is_ours else ())
    )
    thread = thread or next((spec.thread for spec in specs if spec and spec.thread), None)
    async with contextlib.nullcontext(hosting) if hosting else hosting_of(Path(report.project)) as hosting:
        if thread and thread.repository.casefold() != hosting.home.casefold():
            cause = f"The task is about {thread.repository}, and this checkout now belongs to {hosting.home}."
            raise UsageError(cause, "Put its remotes back.")
        work = await work_of(store, record, hosting, with_uncommitted=wishes.with_uncommitted)
        try:
            if thread and thread.pull:
                pull = await hosting.api.get(f"{hosting.path}/pulls/{thread.pull}")
            else:
                pull = await pulls.pull_of(hosting, work.branch)
            base = pull["base"]["ref"] if pull else await pulls.base_for(hosting, work.target)
            if work.start and not (thread and thread.base):
                beyond = f"{await hosting.fetch(f'refs/heads/{base}')}..{work.start}"
                work = replace(
                    work, own_commits=int(await hosting.checkout.text("rev-list", "--count", beyond))
                )
            text = describe(work, whole, thread)
            if text.doubt and wishes.only_if_passed:
                raise LongreinError(f"The change did not pass, so it was not pushed: {text.doubt}.")
            text = replace(text, title=wishes.title or text.title, is_draft=text.is_draft or wishes.draft)
            pull = await _publish(hosting, work, pull, base, text)
        except LongreinError as error:
            error.remedy = f"{error.remedy} The work is still on the branch {work.branch}.".lstrip()
            raise
    if worktree := Worktrees(store.state).find(work.branch):
        Worktrees(store.state).mark_published(worktree, work.commit)
    return Proposed(
        url=pull["html_url"],
        left_out=tuple(work.left_out),
        number=pull["number"],
        commit=work.commit,
        draft=bool(pull["draft"]),
        doubt=text.doubt or None,
    )


async def _publish(hosting: Hosting, work: Work, pull: Json | None, base: str, text: pulls.PullText) -> Json:
    """Bad news comes before its commit, and good news after it."""
    if pull is None:
        await hosting.push(work.commit, hosting.own, work.branch)
        return await pulls.open_pull(hosting, work.branch, base, text)
    head = pulls.pushable_head(pull)
    if text.is_draft:
        pull = await pulls.update_pull(hosting, pull["number"], text)
    await hosting.push(work.commit, *head)
    return pull if text.is_draft else await pulls.update_pull(hosting, pull["number"], text)

"""Every face's door to tasks: those that this machine has on record, and those in the queue.

A task that is only run should not wait for the rest to load, so each method imports what it needs.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from longrein._core.errors import LongreinError, UsageError
from longrein._tasks.loop.launch import check_agents, launched
from longrein._tasks.model.request import DELEGATED, TaskRequest
from longrein._tasks.store.database import State

if TYPE_CHECKING:
    from longrein._github.hosting import Hosting
    from longrein._tasks.model.asks import Answer, Asked
    from longrein._tasks.model.events import Emit
    from longrein._tasks.model.job import Job
    from longrein._tasks.model.report import Report
    from longrein._tasks.model.request import TaskOptions
    from longrein._tasks.model.spec import TaskSpec
    from longrein._tasks.model.standing import Standing
    from longrein._tasks.overview.rows import Prospects, Sieve, TaskRow
    from longrein._tasks.overview.spending import Spending
    from longrein._tasks.proposals.publishing import Proposed
    from longrein._tasks.retry import Retry
    from longrein._tasks.store.cleanup import Remnant
    from longrein._tasks.store.log import LoggedEvent
    from longrein._tasks.store.queue import TaskQueue
    from longrein._tasks.store.records import Record, TaskStore
    from longrein._tasks.tree.changes import Include, Patch, Undone
    from longrein._tasks.views.page import Views
    from longrein._tasks.whole.account import Whole
    from longrein._tasks.worktrees.handoff import Applied

_POLL = 0.2
_T = TypeVar("_T")


class Tasks:
    """A `task` is an id or the start of one, and a `task_id` is whole."""

    def __init__(self, state: Path, queue: "TaskQueue | None" = None) -> None:
        self.state = state
        self.queue = queue

    async def run(self, request: TaskRequest, emit: "Emit") -> "Report":
        """In this process. Raises `UsageError` before anything starts; all else is in the report."""
        _refuse_if_delegated()
        if request.spec.is_a_race:
            from longrein._tasks.loop.races import run_race

            return await run_race(request, self.state, emit)
        async with launched(request, self.state) as launch:
            from longrein._tasks.loop.stages import run_task  # While the agent starts.

            return await run_task(launch, emit)

    async def warm_up(self, request: TaskRequest) -> str:
        """Start the agent that it would need, for an `open_session` that keeps it. Returns its name."""
        if request.spec.worktree:  # Its folder is not there yet.
            return next(iter(request.spec.agents), "your agent")
        async with launched(request, self.state) as launch:
            await launch.seat.session()
            self.preload()
            return launch.seat.agent.name

    def preload(self) -> None:
        """For a process that has time before its first task."""
        for name in ("longrein._tasks.loop.stages", "psutil"):
            import_module(name)

    async def submit(self, job: "Job") -> None:
        """The same id twice is one task."""
        _refuse_if_delegated()
        await self._its_queue.jobs.add(job)

    async def standing(self, task_id: str) -> "Standing | None":
        return await self._its_queue.jobs.standing(task_id)

    async def open_in(self, conversation: str) -> list["Standing"]:
        return await self._its_queue.jobs.open_in(conversation)

    async def latest_in(self, conversation: str, limit: int) -> list["Standing"]:
        return await self._its_queue.jobs.latest_in(conversation, limit)

    async def asks(self) -> list["Asked"]:
        return await self._its_queue.asks.all()

    async def untold(self) -> list["Standing"]:
        """Those whose origin has yet to get a report."""
        return await self._its_queue.jobs.untold()

    async def mark_told(self, task_id: str, *, has_asks: bool) -> None:
        if has_asks:
            await self._its_queue.asks.drop_all_of(task_id)
        await self._its_queue.jobs.mark_told(task_id)

    def check_agents(self, request: TaskRequest) -> None:
        check_agents(request, self.state)

    async def get(self, task: str) -> "Report":
        async with self._opened(task) as (_, record):
            return record.report

    async def newest(self, project: Path | None = None, *, limit: int = -1) -> list["Report"]:
        from longrein._tasks.store.queue import newest_of_both

        with self._store() as store:
            return await newest_of_both(store, self.queue, project, limit)

    async def listed(self, sieve: "Sieve", limit: int, secrets: Sequence[str] = ()) -> list["TaskRow"]:
        from longrein._tasks.overview.rows import listed

        with self._store() as store:
            return await listed(store, self.queue, sieve, limit, secrets)

    async def rows(self, reports: Sequence["Report"]) -> list["TaskRow"]:
        from longrein._tasks.overview.rows import rows_of

        with self._store() as store:
            return await rows_of(store, self.queue, reports)

    def prospects(self, report: "Report") -> "Prospects":
        from longrein._tasks.overview.rows import prospects_of

        with self._store() as store:
            return prospects_of(store, report)

    async def spending(self, days: int) -> "Spending":
        from longrein._tasks.overview.spending import spending_in

        with self._store() as store:
            return await spending_in(store, self.queue, days)

    def first_telling(self, folder: Path, news: str) -> bool:
        from longrein._tasks.store.projects import ProjectFacts

        with self._store() as store:
            return ProjectFacts(store.state, folder).first_telling(news)

    def projects(self) -> list[Path]:
        with self._store() as store:
            return store.projects()

    def drop_plan(self, task_id: str) -> None:
        with self._store() as store:
            store.save(replace(store.get(task_id), discarded=True))

    def starting_with(self, start: str, *, limit: int) -> list["Report"]:
        """Of those that ran here, which is quick."""
        with self._store() as store:
            return [record.report for record in store.starting_with(start, limit=limit)]

    async def spec(self, task: str) -> "TaskSpec | None":
        """None once it has expired, and for a task of the first release."""
        async with self._opened(task) as (store, record):
            queued = self.queue and await self.queue.jobs.spec(record.report.id)
            return queued or store.spec(record.report.id)

    async def events(self, task_id: str, after: int = -1) -> list["LoggedEvent"]:
        from longrein._tasks.store.log import read_log

        if self.queue and (queued := await self.queue.jobs.events(task_id, after)):
            return queued
        with State(self.state) as state:
            return read_log(state, task_id, after)

    async def follow(self, task_id: str) -> AsyncIterator["LoggedEvent"]:
        """Its events so far, and then the others as they come."""
        from longrein._tasks.model.report import OPEN

        after, is_open = -1, True
        while is_open:
            is_open = (await self.get(task_id)).status in OPEN
            while events := await self.events(task_id, after):
                after = events[-1].number
                for event in events:
                    yield event
            await asyncio.sleep(_POLL * is_open)

    async def answer(self, ask_id: str, answer: "Answer") -> bool:
        """False if it is no longer asked."""
        return self.queue is not None and await self.queue.asks.answer(ask_id, answer)

    async def cancel(self, task_id: str) -> bool:
        """Ask it to stop, wherever it runs. False if it has ended."""
        if self.queue and await self.queue.jobs.stop(task_id):
            return True
        with self._store() as store:
            return store.running.ask_to_stop(task_id)

    async def whole(self, task: str) -> "Whole":
        """All the tasks of its session, and one report for them."""
        from longrein._tasks.whole.account import account_of

        return await self._reading(task, account_of)

    async def diff(self, task: str, attempt: int | None = None, *, whole: bool = False) -> bytes:
        return (await self.patch(task, attempt, whole=whole)).data

    async def patch(self, task: str, attempt: int | None = None, *, whole: bool = False) -> "Patch":
        """The diff, with what should be said beside it."""
        if not whole:
            from longrein._tasks.tree.changes import patch_of

            return await self._reading(task, partial(patch_of, attempt=attempt))
        if attempt is not None:
            raise UsageError(
                "An attempt belongs to one task, not to a whole session.", "Ask for one of them."
            )
        from longrein._tasks.whole.patchwork import patch_of_session

        return await self._reading(task, patch_of_session)

    async def page(self, task: str, *, secrets: Sequence[str] = (), whole: bool = False) -> bytes:
        from longrein._tasks.views.page import page_of, page_of_session

        async with self._opened(task) as (store, record):
            return await (page_of_session if whole else page_of)(store, record, secrets=secrets)

    async def views(self, task: str, *, secrets: Sequence[str]) -> "Views":
        """The parts of its page, with the whole diff."""
        from longrein._tasks.views.page import views_of

        async with self._opened(task) as (store, record):
            return await views_of(store, record, secrets=secrets, is_whole=True)

    async def undo(self, task: str, *, include: "Include", whole: bool = False) -> "Undone":
        from longrein._tasks.tree.changes import undo
        from longrein._tasks.whole.reversal import undo_session

        async with self._opened(task) as (store, record):
            return await (undo_session if whole else undo)(store, record, include=include)

    async def again(self, task: str, options: "TaskOptions", *, inherit_env: bool = False) -> "Retry":
        """What it takes to run it once more, with those options in place of its own. Nothing is changed."""
        from longrein._tasks.retry import plan_retry

        _refuse_if_delegated()
        spec = await self.spec(task)
        async with self._opened(task) as (store, record):
            retry = await plan_retry(store, record, spec, options, inherit_env=inherit_env)
        self.check_agents(retry.request)
        return retry

    async def last_change_on_its_branch(self, task: str) -> "Report":
        """The three methods below take the whole branch, so this is the task that they are about."""
        async with self._opened(task) as (store, record):
            on_branch = store.on_branch(record.report.branch) if record.report.branch else []
            return next((each.report for each in on_branch if each.report.changed_files), record.report)

    async def apply(self, task: str) -> "Applied":
        from longrein._tasks.worktrees.handoff import apply

        async with self._opened(task) as (store, record):
            return await apply(store, record)

    async def propose(self, task: str, hosting: "Hosting | None" = None, **wishes: Any) -> "Proposed":
        """The keywords are those of `Wishes`."""
        from longrein._tasks.proposals.publishing import Wishes, propose

        thread = spec.thread if (spec := await self.spec(task)) else None
        async with self._opened(task) as (store, record):
            return await propose(store, record, thread, hosting, Wishes(**wishes))

    async def discard(self, task: str, *, others: bool = False, force: bool = False) -> list[str]:
        """Its worktree, or those of the other candidates in its race. Returns their branches."""
        from longrein._tasks.worktrees.handoff import discard, discard_others

        async with self._opened(task) as (store, record):
            if others:
                return await discard_others(store, record, force=force)
            await discard(store, record, force=force)
            return [str(record.report.branch)]

    async def remnants(self, unused_seconds: float) -> list["Remnant"]:
        from longrein._tasks.model.report import OPEN
        from longrein._tasks.store.cleanup import survey

        queued = await self.queue.jobs.reports("", 2**31 - 1) if self.queue else []
        with self._store() as store:
            return await survey(store, unused_seconds, [each for each in queued if each.status in OPEN])

    async def prune(self, remnants: Sequence["Remnant"]) -> None:
        from longrein._tasks.store.cleanup import remove

        with self._store() as store:
            await remove(store, remnants)

    async def meant(self, task: str | None, folder: str) -> "Report":
        """The one that is named, or else the last of that folder's project."""
        from longrein._git.repository import project_of

        if task is not None:
            return await self.get(task)
        if not (newest := await self.newest(project := await project_of(folder), limit=1)):
            remedy = "Start one with `longrein run`, or name one from `longrein tasks list`."
            raise UsageError(f"No task has run in {project}.", remedy, code="unknown-task")
        return await self.get(newest[0].id)

    async def _reading(self, task: str, read: Callable[["TaskStore", "Record"], Awaitable[_T]]) -> _T:
        """A task that ends meanwhile drops the snapshots that are being read. By then its record will do."""
        with contextlib.suppress(LongreinError, FileNotFoundError):  # Any other cause is met again below.
            async with self._opened(task) as (store, record):
                return await read(store, record)
        async with self._opened(task) as (store, record):
            return await read(store, record)

    @property
    def _its_queue(self) -> "TaskQueue":
        assert self.queue
        return self.queue

    @contextlib.contextmanager
    def _store(self) -> Iterator["TaskStore"]:
        from longrein._tasks.store.records import TaskStore

        with State(self.state) as state:
            yield TaskStore(state)

    @contextlib.asynccontextmanager
    async def _opened(self, task: str) -> AsyncIterator[tuple["TaskStore", "Record"]]:
        from longrein._tasks.store.queue import record_of_both

        with self._store() as store:
            yield store, await record_of_both(store, self.queue, task)


def _refuse_if_delegated() -> None:
    if DELEGATED in os.environ:
        raise UsageError("A task that was delegated cannot start another.", "Do the work in this one.")

"""`longrein tasks`, from Python."""

import builtins
import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Literal, TypeVar, Unpack

from longrein._core.concurrency import block_on
from longrein._core.errors import UsageError
from longrein._core.text import listing
from longrein._core.values import Event, Reason
from longrein._git.repository import project_of
from longrein._service.door import opened_tasks
from longrein._tasks.api import Task
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import TaskOptions, TaskRequest
from longrein._tasks.tasks import Tasks
from longrein._tasks.unexplained import decided
from longrein._tasks.views.phrases import NOT_AS_VERIFIED, about_left_out

_T = TypeVar("_T")
_UNEXPLAINED = 'Choose with unexplained="restore" or unexplained="keep".'


class TaskHistory:
    """The tasks on record, however they were started. Each method blocks.

    A `task` is an id or the start of one. Without it, the last task of `project` is meant, or else that of
    the current folder's project. `whole` means all the tasks of its session.
    """

    def __init__(self, project: str | os.PathLike[str] | None = None) -> None:
        self._folder = None if project is None else os.fspath(project)

    def list(self, *, limit: int | None = None) -> builtins.list[Report]:
        """Newest first. Without a `project`, those of all projects."""
        if limit is not None and limit < 1:
            raise UsageError(f"limit is {limit}.", "Give 1 or more, or None for all.")

        async def newest() -> list[Report]:
            project = None if self._folder is None else await project_of(self._folder)
            async with opened_tasks() as tasks:
                return await tasks.newest(project, limit=limit or -1)

        return block_on(newest())

    def get(self, task: str | None = None, *, whole: bool = False) -> Report:
        """Its report as it stands now."""
        return self._on(task, lambda tasks, task_id: _report(tasks, task_id, whole=whole))

    def diff(self, task: str | None = None, *, whole: bool = False, attempt: int | None = None) -> bytes:
        """Its change as a patch, also while it runs. Bytes, since files need not be UTF-8."""
        if attempt is not None and attempt < 1:
            raise UsageError(f"attempt is {attempt}.", "The first attempt is 1.")
        return self._on(task, lambda tasks, task_id: tasks.diff(task_id, attempt, whole=whole))

    def undo(
        self,
        task: str | None = None,
        *,
        whole: bool = False,
        unexplained: Literal["restore", "keep"] | None = None,
    ) -> Report:
        """Take its change out, all or nothing. `unexplained` decides on files that may be the user's work."""
        _check_choice("unexplained", unexplained, "restore", "keep")

        async def take_out(tasks: Tasks, task_id: str) -> Report:
            undone = await tasks.undo(task_id, include=decided(unexplained, _UNEXPLAINED), whole=whole)
            kept = Reason(code="unexplained", message=f"Left as they are: {listing(undone.kept, 20)}.")
            return _with(await _report(tasks, task_id, whole=whole), [kept] if undone.kept else [])

        return self._on(task, take_out)

    def apply(self, task: str | None = None) -> Report:
        """Bring its worktree's work into the user's tree. Notices say why its verdict may not hold."""

        async def bring_over(tasks: Tasks, task_id: str) -> Report:
            applied, report = await tasks.apply(task_id), await tasks.get(task_id)
            differs = bool(applied.files and not applied.as_verified)
            notices = (
                Reason(code="still-failing", message=applied.warning if applied.files else ""),
                Reason(code="unseen", message=about_left_out(applied.left_out, report.worktree)),
                Reason(code="edited-meanwhile", message=NOT_AS_VERIFIED if differs else ""),
            )
            return _with(report, (notice for notice in notices if notice.message))

        return self._on(task, bring_over)

    def retry(
        self,
        task: str | None = None,
        *,
        edits: Literal["undo", "keep"] | None = None,
        on_event: Callable[[Event], None] | None = None,
        **options: Unpack[TaskOptions],
    ) -> Report:
        """Run it again in a new session. `edits` decides on those that it left in the user's tree."""
        _check_choice("edits", edits, "undo", "keep")

        async def run(tasks: Tasks, task_id: str) -> Report:
            retry = await tasks.again(task_id, options)
            if retry.in_the_tree and edits is None:
                raise retry.undecided('Choose with edits="undo" or edits="keep".')
            if undoes := bool(retry.in_the_tree and edits == "undo"):
                await tasks.undo(task_id, include=decided(None, f"Call undo() first. {_UNEXPLAINED}"))
            return _with(await _followed(retry.request, on_event), retry.notices(undone=undoes))

        return self._on(task, run)

    def _on(self, task: str | None, work: Callable[[Tasks, str], Awaitable[_T]]) -> _T:
        if not isinstance(task, str | None):
            raise UsageError(f"A task is named by its id, not by a {type(task).__name__}.", "Give report.id.")

        async def find_and_work() -> _T:
            async with opened_tasks() as tasks:
                return await work(tasks, (await tasks.meant(task, self._folder or ".")).id)

        return block_on(find_and_work())


async def _followed(request: TaskRequest, on_event: Callable[[Event], None] | None) -> Report:
    """As `longrein.run` does, so that a callback that raises ends the task in order."""
    task = Task(request)
    try:
        async for event in task:
            if on_event:
                on_event(event)
        return await task.report()
    finally:
        await task.cancel()


async def _report(tasks: Tasks, task_id: str, *, whole: bool) -> Report:
    return (await tasks.whole(task_id)).report if whole else await tasks.get(task_id)


def _with(report: Report, notices: Iterable[Reason]) -> Report:
    return replace(report, notices=(*report.notices, *notices))


def _check_choice(name: str, given: str | None, first: str, second: str) -> None:
    if given not in (None, first, second):
        raise UsageError(f"{name} is {given!r}.", f"Give {first!r} or {second!r}.")

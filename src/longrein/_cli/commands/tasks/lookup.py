"""Finding the task that a command is about."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from longrein._cli.terminal.signals import run_until_interrupted
from longrein._service.door import opened_tasks
from longrein._tasks.model.report import Report
from longrein._tasks.tasks import Tasks

_T = TypeVar("_T")

whole_session = click.option("--whole", is_flag=True, help="For all the tasks of its session, as one.")


def on_tasks(work: Callable[[Tasks], Awaitable[_T]], *, needs_queue: bool = False) -> _T:
    async def run() -> _T:
        async with opened_tasks(needs_queue=needs_queue) as tasks:
            return await work(tasks)

    return run_until_interrupted(run())


def on_task(
    task_id: str | None, folder: str, work: Callable[[Tasks, str], Awaitable[_T]]
) -> tuple[Report, _T]:
    """The task that is meant, as it was before, and what the work gives for its id."""

    async def find_and_work(tasks: Tasks) -> tuple[Report, _T]:
        report = await tasks.meant(task_id, folder)
        return report, await work(tasks, report.id)

    return on_tasks(find_and_work)

"""`longrein tasks submit` and `cancel`."""

import asyncio
import json
import sys
import time
from dataclasses import replace
from typing import Any

import click

from longrein._cli import options
from longrein._cli.commands.tasks.lookup import on_task, on_tasks
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.views.summary import outcome
from longrein._core.errors import LongreinError
from longrein._service.door import queue_is_shared
from longrein._tasks.model.job import Job
from longrein._tasks.model.report import OPEN, Report
from longrein._tasks.model.request import TaskRequest, make_request, new_task_id
from longrein._tasks.tasks import Tasks

_STOP_PATIENCE = 15


@click.command(cls=options.SentenceCommand)
@click.argument("prompt")
@options.folder
@options.one_agent
@options.task
@click.option(
    "--conversation", metavar="NAME", help="Tasks with one name run in order, and build on each other."
)
@options.allow_test_changes
@options.proof
@options.coverage
@options.timeout
@options.as_json
def submit(prompt: str, folder: str, conversation: str | None, as_json: bool, **given: Any) -> None:
    """Queue a task for `longrein serve` or the workers, and print its id.

    PROMPT may be - to read it from stdin.

    \b
    Example:
      id=$(longrein tasks submit --worktree "fix the rounding bug")
      longrein tasks show --follow $id
    """
    request = make_request(options.prompt_from(prompt), project=folder, **options.for_a_request(given))
    job = on_tasks(lambda tasks: _submit(tasks, request, conversation), needs_queue=True)
    return print_json(job.ending("queued").to_dict()) if as_json else Console(sys.stdout).line(job.id)


@click.command()
@options.task_id
@options.folder
@options.as_json
def cancel(task_id: str | None, folder: str, as_json: bool) -> None:
    """Stop a task that is queued or running, wherever that is. Its work so far is kept.

    \b
    Example:
      longrein tasks cancel 3fa9
    """
    _, report = on_task(task_id, folder, _stop)
    if as_json:
        return print_json(report.to_dict())
    ended = report.status not in OPEN
    return Console(sys.stdout).line(f"Task {report.id}: {outcome(report)[0] if ended else 'asked to stop'}.")


async def _stop(tasks: Tasks, task: str) -> Report:
    if (report := await tasks.get(task)).status not in OPEN:
        raise LongreinError(f"Task {task} has ended already: {outcome(report)[0]}.", code="ended")
    await tasks.cancel(task)
    deadline = time.monotonic() + _STOP_PATIENCE
    while (report := await tasks.get(task)).status in OPEN and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    return report


async def _submit(tasks: Tasks, request: TaskRequest, conversation: str | None) -> Job:
    from longrein._service.cluster.remotes import is_pushed
    from longrein._service.instance import running_daemon

    spec, job_id, warning = replace(request.spec, access=request.spec.level), new_task_id(), ""
    if queue_is_shared():
        if not await is_pushed(spec.project):
            warning = "A worker starts from the remote, without what you have not pushed."
    else:
        tasks.check_agents(request)  # Only here: a worker may have agents that this machine has not.
        if running_daemon(tasks.state) is None:
            warning = "No daemon is running. The task starts when `longrein serve` does."
    name = json.dumps(["submitted", conversation or job_id])
    session_key = json.dumps([name, str(spec.project), request.lineup[0]])
    await tasks.submit(job := Job(id=job_id, spec=spec, conversation=name, session_key=session_key))
    if warning:
        Console(sys.stderr).paragraph(("! ", "yellow"), warning)
    return job

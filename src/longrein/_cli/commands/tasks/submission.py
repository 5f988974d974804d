"""`longrein tasks submit` and `cancel`."""

import json
import sys
import time
from typing import TYPE_CHECKING, Any

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.commands.tasks import queue
from longrein._cli.commands.tasks.lookup import find_task, open_store
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.summary import outcome
from longrein._core.errors import LongreinError
from longrein._tasks.loop.launch import check_agents
from longrein._tasks.model.request import TaskRequest, make_request, new_task_id

if TYPE_CHECKING:
    from longrein._service.queue.jobs import Job

_STOP_PATIENCE = 15


@click.command(cls=options.SentenceCommand)
@click.argument("prompt")
@options.folder
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Which agent works. Default: the first installed.",
)
@options.task
@click.option(
    "--conversation", metavar="NAME", help="Tasks with one name run in order, and build on each other."
)
@options.allow_test_changes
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
    job = run_until_interrupted(_submit(request, conversation))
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
    with open_store() as store:
        report = find_task(store, task_id, folder).report
        if report.status not in ("queued", "running"):
            raise LongreinError(f"Task {report.id} has ended already: {outcome(report)[0]}.", code="ended")
        if not run_until_interrupted(queue.stop(report.id)):
            store.running.ask_to_stop(report.id)
        deadline = time.monotonic() + _STOP_PATIENCE
        while report.status in ("queued", "running") and time.monotonic() < deadline:
            time.sleep(0.1)
            report = find_task(store, report.id, folder).report
    if as_json:
        return print_json(report.to_dict())
    ended = report.status not in ("queued", "running")
    return Console(sys.stdout).line(f"Task {report.id}: {outcome(report)[0] if ended else 'asked to stop'}.")


async def _submit(request: TaskRequest, conversation: str | None) -> "Job":
    desk = await queue.desk()
    from longrein._service.cluster.remotes import is_pushed
    from longrein._service.instance import running_daemon

    job, warning = _job(request, conversation), ""
    if desk.shared_url:
        if not await is_pushed(job.project.path):
            warning = "A worker starts from the remote, without what you have not pushed."
    else:
        check_agents(request)  # Only here: a worker may have agents that this machine has not.
        if running_daemon(request.state) is None:
            warning = "No daemon is running. The task starts when `longrein serve` does."
    await desk.jobs.add(job, None)
    if warning:
        Console(sys.stderr).paragraph(("! ", "yellow"), warning)
    return job


def _job(request: TaskRequest, conversation: str | None) -> "Job":
    from longrein._config import ProjectSettings
    from longrein._service.queue.jobs import Job

    session, job_id = request.session, new_task_id()
    project = ProjectSettings(
        name=session.project.name,
        path=session.project,
        agent=request.agent if isinstance(request.agent, str) else None,
        model=session.model,
        access=session.access,
        allow_commands=tuple(session.allow_commands),
        verify=request.verify,
        allow_test_changes=request.allow_test_changes,
        memory=request.memory,
        worktree=request.worktree,
        fix_rounds=request.fix_rounds,
    )
    name = json.dumps(["submitted", conversation or job_id])
    return Job(
        id=job_id,
        conversation=name,
        session_key=json.dumps([name, str(project.path), project.agent]),
        prompt=request.prompt,
        project=project,
        attachments=request.attachments,
        budget=request.budget,
        timeout=session.timeout,
        fallbacks=tuple(map(str, request.fallbacks)),
        coverage=request.coverage,
    )

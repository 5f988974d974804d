"""`longrein tasks show` and `diff`."""

import sys
from datetime import datetime
from functools import partial
from pathlib import Path

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.commands.tasks.lookup import on_task, on_tasks, whole_session
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.views.evidence import name_failures, name_gaps
from longrein._cli.views.patch import show_patch
from longrein._cli.views.summary import exit_code, show_report, verdict_of
from longrein._core.errors import UsageError
from longrein._core.serialization import to_json
from longrein._core.text import shorten
from longrein._tasks.model.report import Report
from longrein._tasks.tasks import Tasks
from longrein._tasks.views.digest import Digest


@click.command()
@options.task_id
@options.folder
@whole_session
@click.option("--follow", is_flag=True, help="Show it as it runs, and exit with the code of its verdict.")
@click.option(
    "--html",
    metavar="FILE",
    shell_complete=completion.files,
    help="Write it as one page, with the diff. - is stdout.",
)
@options.as_json
def show(task_id: str | None, folder: str, whole: bool, follow: bool, html: str | None, as_json: bool) -> int:
    """Show a task's prompt, answer and report.

    \b
    Examples:
      longrein tasks show 3fa9
      longrein tasks show --whole --html feature.html
    """
    if html is not None and (as_json or follow):
        raise UsageError("--html does not go together with --json or --follow.", "Give one of them.")
    if whole and follow:
        raise UsageError("--follow is about one task, and --whole about all.", "Give one of them.")
    if follow:
        console = Console(sys.stderr if as_json else sys.stdout)
        _, report = on_task(task_id, folder, lambda tasks, task: _follow(tasks, task, console))
        print_json(report.to_dict()) if as_json else show_report(console, report)
        return exit_code(report)
    if html is not None:
        _write_page(on_task(task_id, folder, partial(Tasks.page, whole=whole))[1], html)
    elif whole:
        _show_session(task_id, folder, as_json=as_json)
    else:
        report = on_tasks(lambda tasks: tasks.meant(task_id, folder))
        print_json(report.to_dict()) if as_json else _show_task(report)
    return 0


def _show_session(task_id: str | None, folder: str, *, as_json: bool) -> None:
    from longrein._cli.views.session import show_session

    _, whole = on_task(task_id, folder, Tasks.whole)
    if as_json:
        print_json({**whole.report.to_dict(), "tasks": [task.id for task in whole.tasks]})
    else:
        show_session(Console(sys.stdout), whole)


def _show_task(report: Report) -> None:
    console = Console(sys.stdout)
    console.line(
        (report.agent or "the default agent", "bold"),
        (f" · {report.access} · {report.project} · {_local(report.started_at):%Y-%m-%d %H:%M %Z}", "dim"),
    )
    console.line(("> ", "dim"), shorten(report.prompt.strip(), 2000))
    for number, attempt in enumerate(report.attempts, 1):
        console.gap()
        if len(report.attempts) > 1:
            console.line((f"Attempt {number}", "bold"), f" by {attempt.agent}: {verdict_of(attempt)}")
        console.line(attempt.text)
        if attempt.verification and number < len(report.attempts):
            name_failures(console, attempt.verification)
            name_gaps(console, attempt.verification)
    for notice in report.notices:
        console.paragraph(("! ", "yellow"), notice.message)
    show_report(console, report)


def _local(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()


def _write_page(page: bytes, file: str) -> None:
    if file == "-":
        sys.stdout.buffer.write(page)
        return
    try:
        Path(file).write_bytes(page)
    except OSError as error:
        raise UsageError(f"Cannot write {file!r}: {error.strerror}.", "Name another file.") from None


@click.command()
@options.task_id
@options.folder
@whole_session
@click.option(
    "--attempt", type=click.IntRange(min=1), metavar="N", help="As it stood before the next fix round."
)
@options.as_json
def diff(task_id: str | None, folder: str, whole: bool, attempt: int | None, as_json: bool) -> None:
    """Print what a task changed, or has changed so far, as a patch.

    \b
    Examples:
      longrein tasks diff > change.patch
      longrein tasks diff --whole
    """
    report, patch = on_task(task_id, folder, partial(Tasks.patch, attempt=attempt, whole=whole))
    if as_json:
        text, notices = patch.data.decode(errors="replace"), [*map(to_json, patch.notices)]
        return print_json({"id": report.id, "diff": text, "notices": notices})
    if sys.stdout.isatty():
        show_patch(Console(sys.stdout), patch.data)
    else:
        sys.stdout.buffer.write(patch.data)  # Byte for byte, so that `git apply` takes it.
    for notice in patch.notices:
        Console(sys.stderr).paragraph(("! ", "yellow"), notice.message)
    return None


async def _follow(tasks: Tasks, task: str, console: Console) -> Report:
    digest = Digest()
    async for event in tasks.follow(task):
        console.write(digest.add(event))
    console.end_line()
    return await tasks.get(task)

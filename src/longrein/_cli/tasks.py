"""`longrein tasks`."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from longrein._cli import options
from longrein._cli.asking import Asker, at_terminal
from longrein._cli.console import Console, Style, print_json
from longrein._cli.signals import run_until_interrupted
from longrein._cli.summary import outcome, show_report
from longrein._core.errors import UsageError
from longrein._core.serialize import to_json
from longrein._core.state import state_folder
from longrein._core.text import listing, one_line, shorten
from longrein._git.repository import project_of
from longrein._git.trees import Change
from longrein._tasks import changes, landing
from longrein._tasks.state import State
from longrein._tasks.store import Record, Store

_LISTED = 20
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}

_task_id = click.argument("task_id", metavar="[ID]", required=False)


@click.group()
def tasks() -> None:
    """List, inspect and undo tasks. Without an ID, the project's last task is meant.

    \b
    Example:
      longrein tasks diff
    """


@tasks.command("list")
@click.option("-C", "folder", metavar="DIR", help="Only the tasks of this project.")
@click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help=f"Default: {_LISTED}, or all with --json."
)
@options.as_json
def list_tasks(folder: str | None, limit: int | None, as_json: bool) -> None:
    """List tasks, newest first.

    \b
    Example:
      longrein tasks list -C . --limit 5
    """
    project = run_until_interrupted(project_of(folder)) if folder else None
    with _open_store() as store:
        reports = [
            record.report for record in store.newest(project, limit=limit or (-1 if as_json else _LISTED))
        ]
    if as_json:
        return print_json([report.to_dict() for report in reports])
    console = Console(sys.stdout)
    for report in reports:
        word, style = outcome(report)
        about = one_line(f"{Path(report.project).name}: {report.prompt[:500]}", max(console.width - 48, 24))
        when = report.started_at[5:16].replace("T", " ")
        console.line(
            f"{report.id}  ",
            (f"{when}Z  ", "dim"),
            (f"{'undone' if report.undone else word:<13}", style),
            f"{report.agent:<9}{about}",
        )
    if not reports:
        console.line('No tasks yet. Start one with `longrein run "…"`.')
    return None


@tasks.command()
@_task_id
@options.folder
@click.option("--html", metavar="FILE", help="Write it as one page, with the diff. - is stdout.")
@options.as_json
def show(task_id: str | None, folder: str, html: str | None, as_json: bool) -> None:
    """Show a task's prompt, answer and report.

    \b
    Example:
      longrein tasks show 3fa9
    """
    if html is not None and as_json:
        raise UsageError("--html and --json do not go together.", "Give one of them.")
    with _open_store() as store:
        record = _find(store, task_id, folder)
        if html is not None:
            return _write_page(store, record, html)
    report = record.report
    if as_json:
        return print_json(report.to_dict())
    console = Console(sys.stdout)
    console.line(
        (report.agent, "bold"), (f" · {report.access} · {report.project} · {report.started_at}", "dim")
    )
    console.line(("> ", "dim"), shorten(report.prompt.strip(), 2000))
    for attempt in report.attempts:
        console.gap()
        console.line(attempt.text)
    for notice in report.notices:
        console.line(("! ", "yellow"), notice.message)
    return show_report(console, report)


def _write_page(store: Store, record: Record, file: str) -> None:
    from longrein._tasks.page import page_of

    page = run_until_interrupted(page_of(store, record))
    if file == "-":
        sys.stdout.buffer.write(page)
        return
    try:
        Path(file).write_bytes(page)
    except OSError as error:
        raise UsageError(f"Cannot write {file!r}: {error.strerror}.", "Name another file.") from None


@tasks.command()
@_task_id
@options.folder
@options.as_json
def diff(task_id: str | None, folder: str, as_json: bool) -> None:
    """Print what a task changed, as a patch.

    \b
    Example:
      longrein tasks diff > change.patch
    """
    with _open_store() as store:
        record = _find(store, task_id, folder)
        patch = run_until_interrupted(changes.diff(store, record))
    if as_json:
        print_json({"id": record.report.id, "diff": patch.decode(errors="replace")})
    elif sys.stdout.isatty():
        console = Console(sys.stdout)
        for line in patch.decode(errors="replace").split("\n")[:-1]:
            console.line((line, _DIFF_STYLES.get(line[:1], "plain")))
    else:
        sys.stdout.buffer.write(patch)  # Byte for byte, so that `git apply` takes it.


@tasks.command()
@_task_id
@options.folder
@click.option(
    "--unexplained",
    type=click.Choice(["ask", "restore", "keep"]),
    default="ask",
    show_default=True,
    help="For files that changed during the task though the agent reported no edit.",
)
@options.as_json
def undo(task_id: str | None, folder: str, unexplained: str, as_json: bool) -> None:
    """Take a task's change out of the working tree. Refuses if you have edited those files since.

    \b
    Example:
      longrein tasks undo 3fa9
    """

    async def include(change: Change) -> bool:
        if unexplained != "ask":
            return unexplained == "restore"
        if at_terminal():
            happened, verb = ("changed", "Restore") if change.old else ("appeared", "Delete")
            question = f"{change.path} {happened} during the task, by a command or by you. {verb} it?"
            return await Asker().confirm(question)
        assert record.delta
        files = listing(record.delta.unexplained)
        raise UsageError(
            f"Nothing was undone: {files} changed during the task, by a command or by you.",
            "Choose with --unexplained restore or --unexplained keep.",
            code="unexplained",
        )

    with _open_store() as store:
        record = _find(store, task_id, folder)
        undone = run_until_interrupted(changes.undo(store, record, include=include))
    if as_json:
        return print_json({"id": record.report.id, **to_json(undone)})
    console = Console(sys.stdout)
    groups = {"Restored": undone.restored, "Deleted": undone.deleted, "Left as they are:": undone.kept}
    for line in [f"{verb} {listing(paths, 20)}." for verb, paths in groups.items() if paths] or [
        "Nothing to restore."
    ]:
        console.line(line)
    return None


@tasks.command()
@_task_id
@options.folder
@options.as_json
def apply(task_id: str | None, folder: str, as_json: bool) -> None:
    """Bring a worktree's change into your working tree. On a conflict, nothing changes.

    \b
    Example:
      longrein tasks apply 3fa9
    """
    with _open_store() as store:
        record = _find(store, task_id, folder)
        applied = run_until_interrupted(landing.apply(store, record))
    if as_json:
        return print_json({"id": record.report.id, **to_json(applied)})
    console = Console(sys.stdout)
    console.line(f"Applied to {listing(applied.files, 20)}." if applied.files else "Nothing to apply.")
    if applied.files and not applied.as_verified:
        console.line(
            ("! ", "yellow"), "Your tree differs from what the task ended with. Run `longrein verify`."
        )
    return None


@tasks.command()
@_task_id
@options.folder
@options.as_json
def discard(task_id: str | None, folder: str, as_json: bool) -> None:
    """Remove a task's worktree and branch.

    \b
    Example:
      longrein tasks discard 3fa9
    """
    with _open_store() as store:
        record = _find(store, task_id, folder)
        run_until_interrupted(landing.discard(store, record))
    if as_json:
        return print_json({"id": record.report.id, "discarded": record.report.branch})
    return Console(sys.stdout).line(f"Discarded {record.report.branch}.")


@tasks.command()
@_task_id
@options.folder
@click.option(
    "--with-uncommitted", is_flag=True, help="Also publish the uncommitted work that it started from."
)
@options.as_json
def pr(task_id: str | None, folder: str, with_uncommitted: bool, as_json: bool) -> None:
    """Push a worktree's branch, and open a pull request with the evidence, through gh.

    \b
    Example:
      longrein tasks pr 3fa9
    """
    with _open_store() as store:
        record = _find(store, task_id, folder)
        url = run_until_interrupted(landing.propose(store, record, with_uncommitted=with_uncommitted))
    return print_json({"id": record.report.id, "url": url}) if as_json else Console(sys.stdout).line(url)


@contextlib.contextmanager
def _open_store() -> Iterator[Store]:
    with State(state_folder()) as state:
        yield Store(state)


def _find(store: Store, task_id: str | None, folder: str) -> Record:
    if task_id is not None:
        return store.get(task_id)
    project = run_until_interrupted(project_of(folder))
    if not (newest := store.newest(project, limit=1)):
        raise UsageError(
            f"No task has run in {project}.", "Name one from `longrein tasks list`.", code="unknown-task"
        )
    return newest[0]

"""`longrein tasks apply`, `discard` and `pr`."""

import sys
from functools import partial
from typing import Any

import click

from longrein._cli import options
from longrein._cli.commands.tasks.lookup import on_task
from longrein._cli.terminal.console import Console, print_json
from longrein._core.serialization import to_json
from longrein._core.text import listing
from longrein._tasks.tasks import Tasks
from longrein._tasks.views.phrases import NOT_AS_VERIFIED, about_left_out


@click.command()
@options.task_id
@options.folder
@options.as_json
def apply(task_id: str | None, folder: str, as_json: bool) -> None:
    """Bring a worktree's change into your working tree. On a conflict, nothing changes.

    \b
    Example:
      longrein tasks apply 3fa9
    """
    report, applied = on_task(task_id, folder, Tasks.apply)
    if as_json:
        return print_json({"id": report.id, **to_json(applied)})
    console = Console(sys.stdout)
    console.line(f"Applied to {listing(applied.files, 20)}." if applied.files else "Nothing to apply.")
    if applied.files and applied.warning:
        console.paragraph(("! ", "yellow"), applied.warning)
    if applied.left_out:
        console.paragraph(("! ", "yellow"), about_left_out(applied.left_out, report.worktree))
    if applied.files and not applied.as_verified:
        console.paragraph(("! ", "yellow"), NOT_AS_VERIFIED)
    return None


@click.command()
@options.task_id
@options.folder
@click.option("--others", is_flag=True, help="Keep this one, and discard the other candidates of its race.")
@click.option("--force", is_flag=True, help="Also if that loses edits or commits made there by hand.")
@options.as_json
def discard(task_id: str | None, folder: str, others: bool, force: bool, as_json: bool) -> None:
    """Remove a task's worktree and branch. Refuses if you have edited them.

    \b
    Examples:
      longrein tasks discard 3fa9
      longrein tasks discard --others
    """
    report, branches = on_task(task_id, folder, partial(Tasks.discard, others=others, force=force))
    if as_json:
        return print_json({"id": report.id, "discarded": branches})
    return Console(sys.stdout).line(
        f"Discarded {listing(branches, 20)}." if branches else "Nothing to discard."
    )


@click.command()
@options.task_id
@options.folder
@click.option(
    "--with-uncommitted", is_flag=True, help="Also publish the uncommitted work that it started from."
)
@click.option("--draft", is_flag=True, help="Make it a draft, also if the work passed.")
@click.option("--title", metavar="TEXT", help="For a new pull request. Default: from the agent's answer.")
@options.as_json
def pr(task_id: str | None, folder: str, as_json: bool, **wishes: Any) -> None:
    """Open a pull request with a task's work and its evidence, or update the one it has.

    \b
    Example:
      longrein tasks pr 3fa9
    """
    report, proposed = on_task(task_id, folder, partial(Tasks.propose, hosting=None, **wishes))
    if as_json:
        return print_json({"id": report.id, **to_json(proposed)})
    if proposed.left_out:
        Console(sys.stderr).paragraph(("! ", "yellow"), about_left_out(proposed.left_out, None))
    if proposed.doubt:
        Console(sys.stderr).paragraph(
            ("! ", "yellow"), f"It is {'a draft' if proposed.draft else 'not ready'}: {proposed.doubt}."
        )
    return Console(sys.stdout).line(proposed.url)

"""`longrein tasks undo`."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import click

from longrein._cli import options
from longrein._cli.commands.tasks.lookup import on_task, whole_session
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console, print_json
from longrein._core.serialization import to_json
from longrein._git.trees import Change
from longrein._tasks.tasks import Tasks
from longrein._tasks.unexplained import decided


@click.command()
@options.task_id
@options.folder
@whole_session
@click.option(
    "--unexplained",
    type=click.Choice(["ask", "restore", "keep"]),
    default="ask",
    show_default=True,
    help="For files that changed during the task though the agent reported no edit.",
)
@options.as_json
def undo(task_id: str | None, folder: str, whole: bool, unexplained: str, as_json: bool) -> None:
    """Take a task's change out of the working tree. Refuses if that would lose edits of yours.

    \b
    Examples:
      longrein tasks undo 3fa9
      longrein tasks undo --whole
    """
    include = asking(unexplained, "Choose with --unexplained restore or --unexplained keep.")
    report, undone = on_task(task_id, folder, partial(Tasks.undo, include=include, whole=whole))
    if as_json:
        return print_json({"id": report.id, **to_json(undone)})
    console = Console(sys.stdout)
    console.paragraph("", undone.in_words)
    if undone.worktree and whole:
        again = "`longrein tasks diff ID` still prints each task's change."
        console.paragraph(("! ", "yellow"), f"What was never applied was undone in its worktree. {again}")
    elif undone.worktree:
        again = f"`longrein tasks diff {report.id} | git apply` still gets you the change."
        console.paragraph(("! ", "yellow"), f"That was in the task's worktree: it was never applied. {again}")
    return None


def asking(choice: str, remedy: str) -> Callable[[Change, Sequence[str]], Awaitable[bool]]:
    """About the files that may be the user's work, unless they have chosen or are not there."""

    async def ask(change: Change, all_asked: Sequence[str]) -> bool:
        return await TerminalAsker().about_unexplained(change)

    return ask if choice == "ask" and at_terminal() else decided(choice, remedy)

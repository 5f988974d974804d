"""`longrein tasks undo`."""

import sys
from collections.abc import Sequence

import click

from longrein._cli import options
from longrein._cli.commands.tasks.lookup import on_task
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console, print_json
from longrein._core.errors import UsageError
from longrein._core.serialization import to_json
from longrein._core.text import listing
from longrein._git.trees import Change


@click.command()
@options.task_id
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

    async def include(change: Change, all_asked: Sequence[str]) -> bool:
        if unexplained != "ask":
            return unexplained == "restore"
        if at_terminal():
            happened, verb = ("changed", "Restore") if change.old else ("appeared", "Delete")
            question = f"{change.path} {happened} during the task, by a command or by you. {verb} it?"
            return await TerminalAsker().confirm(question)
        raise UsageError(
            f"Nothing was undone: {listing(all_asked)} changed during the task, by a command or by you.",
            "Choose with --unexplained restore or --unexplained keep.",
            code="unexplained",
        )

    report, undone = on_task(task_id, folder, lambda tasks, task: tasks.undo(task, include=include))
    if as_json:
        return print_json({"id": report.id, **to_json(undone)})
    console = Console(sys.stdout)
    groups = {"Restored": undone.restored, "Deleted": undone.deleted, "Left as they are:": undone.kept}
    lines = [f"{verb} {listing(paths, 20)}." for verb, paths in groups.items() if paths]
    console.paragraph("", "\n".join(lines) or "Nothing to restore.")
    if undone.worktree:
        again = f"`longrein tasks diff {report.id} | git apply` still gets you the change."
        console.paragraph(("! ", "yellow"), f"That was in the task's worktree: it was never applied. {again}")
    return None

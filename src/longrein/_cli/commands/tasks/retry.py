"""`longrein tasks retry`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast, get_args

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.commands.run import follow
from longrein._cli.commands.tasks.lookup import on_task
from longrein._cli.commands.tasks.reversal import asking
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._tasks.model.request import TaskOptions, TaskRequest
from longrein._tasks.tasks import Tasks
from longrein.agents import Access

if TYPE_CHECKING:
    from longrein._tasks.retry import Retry


@click.command()
@options.task_id
@options.folder
@click.option(
    "--agent",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Another agent, with its own default model. Several race.",
)
@click.option("--model", metavar="NAME", help="Another model.")
@click.option(
    "--edits",
    type=click.Choice(["ask", "undo", "keep"]),
    default="ask",
    show_default=True,
    help="For the edits that the task left in your tree.",
)
@click.option(
    "--access",
    type=click.Choice(get_args(Access)),
    help="Default: as before, but full has to be granted again.",
)
@click.option(
    "--allow-command",
    "allow_commands",
    multiple=True,
    metavar="PREFIX",
    help="Approve a command ahead. The task's own approvals no longer hold. Repeatable.",
)
@click.option(
    "--sandbox", is_flag=True, help="Run every command unasked and confined. It has to be granted again."
)
@click.option("--worktree", is_flag=True, help="Work in a worktree, even if the task did not.")
@click.option("--max-cost", type=float, metavar="USD", help="In place of the task's limit.")
@click.option("--max-tokens", type=int, metavar="N", help="In place of the task's limit.")
@click.option("--timeout", type=float, metavar="S", help="In place of the task's limit.")
@options.allow_preexisting
@options.as_json
@options.events
def retry(
    task_id: str | None,
    folder: str,
    edits: str,
    as_json: bool,
    events: bool,
    allow_preexisting: bool,
    **flags: Any,
) -> int:
    """Run a task again in a new session, with the prompt and the options that it had.

    \b
    Example:
      longrein tasks retry 3fa9 --agent codex --edits undo
    """
    options.check_one_output(as_json=as_json, events=events)
    given = {name: value for name, value in flags.items() if value not in (None, ()) and value is not False}
    if asker := TerminalAsker() if at_terminal() else None:
        given |= {"approve": asker.approve, "answer": asker.answer}

    async def prepare(tasks: Tasks, task: str) -> TaskRequest:
        again = await tasks.again(task, cast(TaskOptions, given), inherit_env=True)
        if undoes := await _undoes(again, edits):
            remedy = f"Run `longrein tasks undo {task}` first, with --unexplained restore or keep."
            await tasks.undo(task, include=asking("ask", remedy))
        for notice in again.notices(undone=undoes):
            Console(sys.stderr).paragraph(("! ", "yellow"), notice.message)
        return replace(again.request, asks_a_person=True)

    _, request = on_task(task_id, folder, prepare)
    return run_until_interrupted(
        follow(request, asker, as_json=as_json, events=events, allow_preexisting=allow_preexisting)
    )


async def _undoes(again: "Retry", edits: str) -> bool:
    if not again.in_the_tree or edits != "ask":
        return bool(again.in_the_tree) and edits == "undo"
    if at_terminal():
        asker = TerminalAsker()
        if await asker.confirm(
            f"Your tree still has the task's edits: {again.in_the_tree}. Undo them first?"
        ):
            return True
        if await asker.confirm("Run it on top of them? The verdict will not be about them."):
            return False
    raise again.undecided("Choose with --edits undo or --edits keep.")

"""What the commands of a chat at the terminal show and do."""

from collections.abc import Sequence

from longrein._cli.terminal.asker import TerminalAsker
from longrein._cli.terminal.console import Console
from longrein._cli.views.patch import show_patch
from longrein._git.trees import Change
from longrein._tasks.tasks import Tasks

HELP = {
    "/diff [all]": "The last change, or all of this session's",
    "/undo [all]": "Take that back",
    "/review [AGENT]": "Have another agent review the change on this branch",
    "/agent [NAME]": "Show the agent, or let another take over",
    "/plan TASK": "The agent proposes, and edits only once you approve",
    "/new": "Start a new session",
    "/help": "This list",
    "/quit": "End the chat, as Ctrl-D does",
}
_KEYS = (
    "Alt-Enter, Ctrl-J or a closing \\ begins a new line. Ctrl-C stops a turn. "
    "Up and Ctrl-R search what you sent."
)


def show_help(console: Console) -> None:
    for usage, meaning in HELP.items():
        console.paragraph((f"{usage:<17}", "bold"), meaning)
    console.paragraph("", (_KEYS, "dim"))


async def show_diff(console: Console, tasks: Tasks, task: str, *, whole: bool) -> None:
    show_patch(console, await tasks.diff(task, whole=whole) or b"Nothing has changed.\n")


async def undo(
    console: Console, tasks: Tasks, task: str, asker: TerminalAsker | None, *, whole: bool
) -> Sequence[str]:
    """The files that it restored or deleted."""

    async def include(change: Change, all_asked: Sequence[str]) -> bool:
        return asker is not None and await asker.about_unexplained(change)

    undone = await tasks.undo(task, include=include, whole=whole)
    console.paragraph("", undone.in_words)
    return [*undone.restored, *undone.deleted]

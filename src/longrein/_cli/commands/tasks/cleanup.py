"""`longrein tasks prune`."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from longrein._cli import options
from longrein._cli.commands.tasks.lookup import on_tasks
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.errors import UsageError
from longrein._core.serialization import to_json
from longrein._core.text import counted, listing

if TYPE_CHECKING:
    from longrein._tasks.store.cleanup import Remnant

_NOUNS = {"worktree": "worktree", "snapshots": "task snapshot", "session": "session", "launch": "launch file"}


@click.command()
@click.option(
    "--older-than",
    "days",
    type=float,
    default=30.0,
    show_default=True,
    metavar="DAYS",
    help="Only what has been unused for this long.",
)
@click.option("--yes", is_flag=True, help="Remove it without asking.")
@options.as_json
def prune(days: float, yes: bool, as_json: bool) -> None:
    """List old snapshots, sessions and worktrees of all projects, and offer to remove them.

    Work that was not applied stays, and so do the reports.

    \b
    Example:
      longrein tasks prune --older-than 7
    """
    if not days >= 0:
        raise UsageError(f"--older-than is {days:g}.", "Give a number of days, 0 or more.")
    console = Console(sys.stderr if as_json else sys.stdout)
    items = on_tasks(lambda tasks: tasks.remnants(days * 86400))
    going = [item for item in items if not item.kept_because]
    _show(console, going, [item for item in items if item.kept_because], days)
    if going and not yes and not as_json and at_terminal():
        yes = run_until_interrupted(TerminalAsker().confirm("Remove them?"))
        if yes:  # Asking takes time.
            going = [item for item in on_tasks(lambda tasks: tasks.remnants(days * 86400)) if item in going]
    if yes:
        on_tasks(lambda tasks: tasks.prune(going))
    if as_json:
        return print_json({"removed": yes, "items": [to_json(item) for item in items]})
    if going:
        console.line(f"Removed {_megabytes(going)}." if yes else "Nothing was removed. --yes removes them.")
    return None


def _show(console: Console, going: Sequence["Remnant"], kept: Sequence["Remnant"], days: float) -> None:
    console.line("To remove:" if going else f"Nothing that has been unused for {days:g} days can go.")
    for kind, noun in _NOUNS.items():
        if group := [item for item in going if item.kind == kind]:
            names = listing([item.name for item in group])
            console.paragraph("  ", f"{counted(len(group), noun)}, {_megabytes(group)}: {names}")
    if any(item.kind == "snapshots" for item in going):
        console.paragraph("  ", "`diff` and `undo` stop working for those tasks.")
    for (kind, because), count in Counter((item.kind, item.kept_because) for item in kept).items():
        names = listing([item.name for item in kept if (item.kind, item.kept_because) == (kind, because)])
        console.paragraph("Kept: ", f"{counted(count, _NOUNS[kind])} ({because}): {names}")


def _megabytes(items: Sequence["Remnant"]) -> str:
    return f"{sum(item.bytes for item in items) / 1e6:.1f} MB"

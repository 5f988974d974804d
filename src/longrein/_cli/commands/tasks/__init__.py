"""`longrein tasks`."""

import click

from longrein._cli.commands.tasks.cleanup import prune
from longrein._cli.commands.tasks.handoff import apply, discard, pr
from longrein._cli.commands.tasks.overview import list_tasks, usage, watch
from longrein._cli.commands.tasks.records import diff, show
from longrein._cli.commands.tasks.retry import retry
from longrein._cli.commands.tasks.reversal import undo
from longrein._cli.commands.tasks.submission import cancel, submit


@click.group(
    commands=[list_tasks, watch, usage, show, diff, undo, retry, apply, discard, pr, submit, cancel, prune]
)
def tasks() -> None:
    """Inspect, undo, retry, apply, queue and prune tasks. Without an ID, the project's last task is meant.

    \b
    Example:
      longrein tasks diff
    """

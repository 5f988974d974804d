"""`longrein tasks`."""

import click

from longrein._cli.tasks.landing import apply, discard, pr
from longrein._cli.tasks.pruning import prune
from longrein._cli.tasks.queueing import cancel, submit
from longrein._cli.tasks.showing import diff, list_tasks, show
from longrein._cli.tasks.undoing import undo


@click.group(commands=[list_tasks, show, diff, undo, apply, discard, pr, submit, cancel, prune])
def tasks() -> None:
    """Inspect, undo, apply, queue, cancel and prune tasks. Without an ID, the project's last task is meant.

    \b
    Example:
      longrein tasks diff
    """

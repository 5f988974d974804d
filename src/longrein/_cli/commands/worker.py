"""`longrein worker`."""

from collections.abc import Sequence
from typing import get_args

import click

from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import prepare, state_folder
from longrein._core.errors import UsageError
from longrein._core.imports.extras import require_extra
from longrein.agents import Access
from longrein.agents._internal import find_agent


@click.command()
@click.option("--agent", "named", multiple=True, metavar="NAME", help="Only this agent's tasks. Repeatable.")
@click.option(
    "--max-access",
    type=click.Choice(get_args(Access)),
    default="read-write",
    show_default=True,
    help="A task that asks for more is refused.",
)
def worker(named: Sequence[str], max_access: Access) -> None:
    """Take tasks from the PostgreSQL queue that LONGREIN_DATABASE_URL names, until stopped.

    \b
    Example:
      export LONGREIN_DATABASE_URL=postgresql://db.example.com/longrein
      longrein worker --agent claude
    """
    require_extra("serve", "dbos")
    from longrein._config import load_worker_settings
    from longrein._service.queue.database import shared_url

    if shared_url() is None:
        remedy = "Set it to a PostgreSQL address; on one machine, `longrein serve` runs the queue."
        raise UsageError("LONGREIN_DATABASE_URL is not set.", remedy)
    state = prepare(state_folder())
    settings = load_worker_settings(state)
    for name in named:
        if not find_agent(name, settings.config.agents).installed():
            raise UsageError(f"{name} is not installed here.", "See `longrein doctor`.")
    if not (agents := list(dict.fromkeys(named)) or settings.config.installed_agents()):
        raise UsageError("No agent is installed here.", "See `longrein doctor`.")
    from longrein._service.cluster.worker import run_worker  # Slow to load.

    run_until_interrupted(run_worker(settings, state, agents, max_access))

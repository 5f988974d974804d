"""`longrein serve`."""

import click

from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import prepare, state_folder
from longrein._core.imports.extras import require_extra

config_option = click.option(
    "--config", metavar="FILE", help="Default: config.toml in $LONGREIN_HOME, else ./devbridge.config.json."
)


def require_serve_extra() -> None:
    require_extra("serve", "dbos", "httpx", "markdown_it", "starlette", "uvicorn")


@click.command()
@config_option
def serve(config: str | None) -> None:
    """Run the daemon, which takes tasks from Telegram and `tasks submit`, until it is stopped.

    \b
    Examples:
      longrein serve
      longrein serve --config devbridge.config.json
    """
    from longrein._config import find_config, load_settings

    state = prepare(state_folder())
    settings = load_settings(find_config(state, config))
    require_serve_extra()
    from longrein._channels.daemon import run_daemon

    run_until_interrupted(run_daemon(settings, state))

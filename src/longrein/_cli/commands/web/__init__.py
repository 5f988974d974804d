"""`longrein web`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from longrein._cli.commands.serve import config_option, require_serve_extra
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import prepare, state_folder

if TYPE_CHECKING:
    from longrein.agents import Access


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 9877. 0 is any free one.")
@click.option("--no-open", is_flag=True, help="Only print the link.")
@click.option(
    "--access",
    type=click.Choice(["readonly", "read-write", "full"]),
    help="For tasks in projects that the config does not name. Default: readonly.",
)
@config_option
def web(port: int | None, no_open: bool, access: "Access | None", config: str | None) -> None:
    """See every task live in your browser, review its evidence, and decide.

    If the page is being served already, this prints a link to it.

    \b
    Examples:
      longrein web --access read-write
      longrein web --no-open --port 8000
    """
    require_serve_extra()
    from longrein._cli.commands.web.alone import invite, serve_alone
    from longrein._config import Web, find_config, load_settings
    from longrein._web.server import running_page

    state = prepare(state_folder())
    if (address := running_page(state)) and port is None and access is None and config is None:
        return invite(state, address, opens=not no_open)
    settings = load_settings(find_config(state, config))
    table = settings.web or Web()
    table = replace(table, port=table.port if port is None else port, access=access or table.access)
    return run_until_interrupted(serve_alone(settings, table, state, opens=not no_open))

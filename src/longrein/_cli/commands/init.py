"""`longrein init`."""

import os
from typing import TYPE_CHECKING

import click

from longrein._cli.commands.serve import require_serve_extra
from longrein._core.disk.state import prepare, state_folder

if TYPE_CHECKING:
    from longrein.agents import Access


@click.command()
@click.option("--token", metavar="TOKEN", help="The bot's token. Safer: set LONGREIN_TELEGRAM_TOKEN.")
@click.option(
    "--user",
    "users",
    metavar="ID",
    type=click.IntRange(1, 10**17),
    multiple=True,
    help="A Telegram user to admit.",
)
@click.option("--project", "projects", metavar="[NAME=]DIR", multiple=True, help="A project to serve.")
@click.option("--scan", metavar="DIR", help="Find projects in DIR and two levels below it.")
@click.option("--agent", metavar="NAME", help="For every project. Default: the first installed.")
@click.option(
    "--access",
    type=click.Choice(["readonly", "read-write", "full"]),
    help="For every project. Default: readonly.",
)
@click.option(
    "--command", "commands", metavar="ALIAS=LINE", multiple=True, help="For /run, in place of those proposed."
)
@click.option("--github", is_flag=True, help="Set up GitHub instead, for each --project or this folder.")
@click.option("-y", "--yes", is_flag=True, help="Ask nothing, as when there is no terminal.")
@click.option("--force", is_flag=True, help="Replace [telegram], [projects] and [commands] without asking.")
def init(
    token: str | None,
    users: tuple[int, ...],
    projects: tuple[str, ...],
    scan: str | None,
    agent: str | None,
    access: "Access | None",
    commands: tuple[str, ...],
    github: bool,
    yes: bool,
    force: bool,
) -> int:
    """Set up the Telegram bot, or GitHub, in config.toml. Asks for what no flag gives.

    --user, --project and --command can be repeated.

    \b
    Examples:
      longrein init
      longrein init --github --access read-write
      longrein init --yes --user 123456789 --project app=~/src/app
    """
    require_serve_extra()
    from longrein._cli.setup.wizard import Given, run_wizard
    from longrein._cli.terminal.asker import at_terminal
    from longrein._cli.terminal.dialogue import Dialogue

    given = Given(
        token=(token or os.environ.get("LONGREIN_TELEGRAM_TOKEN", "")).strip(),
        users=users,
        projects=projects,
        scan=scan,
        agent=agent,
        access=access,
        commands=commands,
        force=force,
    )
    dialogue, state = Dialogue(asks=at_terminal() and not yes), prepare(state_folder())
    if not github:
        return 0 if run_wizard(given, dialogue, state) else 1
    if token or users or scan or commands:
        raise click.UsageError("--token, --user, --scan and --command are for Telegram.")
    from longrein._cli.setup.github import set_up_github

    set_up_github(given, dialogue, state)
    return 0

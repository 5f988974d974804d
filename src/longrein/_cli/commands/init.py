"""`longrein init`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from longrein._cli.commands.serve import require_serve_extra
from longrein._core.disk.state import prepare, state_folder
from longrein._core.errors import UsageError

if TYPE_CHECKING:
    from longrein._cli.setup.given import Given
    from longrein._cli.terminal.dialogue import Dialogue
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
@click.option("--github", is_flag=True, help="Set up only GitHub, for each --project or this folder.")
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
    """Set up this project: see what will run, and add the hooks. Then Telegram and GitHub, if you like.

    With no terminal, or with a flag for Telegram, it sets up only the bot, and installs no hook.
    --user, --project and --command can be repeated.

    \b
    Examples:
      longrein init
      longrein init --github --access read-write
      longrein init --yes --user 123456789 --project app=~/src/app
    """
    from longrein._cli.setup.given import Given
    from longrein._cli.terminal.asker import at_terminal
    from longrein._cli.terminal.dialogue import Dialogue
    from longrein._cli.terminal.signals import run_until_interrupted
    from longrein._git.repository import find_repository

    if github and (token or users or scan or commands):
        raise click.UsageError("--token, --user, --scan and --command are for Telegram.")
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
    if github:
        return _github(given, dialogue, state)
    if dialogue.asks and not any((token, users, projects, scan, commands, force)):
        if repository := run_until_interrupted(find_repository(Path.cwd())):
            return _everything(repository.root, given, dialogue, state)
        dialogue.say("To set up a project, run this in its git repository. Here it sets up the Telegram bot.")
    return _telegram(given, dialogue, state)


def _everything(root: Path, given: "Given", dialogue: "Dialogue", state: Path) -> int:
    from longrein._cli.setup.project import set_up_project

    set_up_project(root, given.agent, dialogue, state)
    try:
        require_serve_extra()
    except UsageError as error:
        dialogue.console.paragraph(f"Tasks from Telegram and GitHub need the `serve` extra. {error.remedy}")
        return 0
    if dialogue.confirm("Take tasks from Telegram too?", default=False):
        _telegram(given, dialogue, state)
    if dialogue.confirm("Take tasks from this project's issues on GitHub?", default=False):
        _github(replace(given, projects=(str(root),)), dialogue, state)
    return 0


def _telegram(given: "Given", dialogue: "Dialogue", state: Path) -> int:
    require_serve_extra()
    from longrein._cli.setup.telegram import set_up_telegram

    return 0 if set_up_telegram(given, dialogue, state) else 1


def _github(given: "Given", dialogue: "Dialogue", state: Path) -> int:
    require_serve_extra()
    from longrein._cli.setup.github import set_up_github

    set_up_github(given, dialogue, state)
    return 0

"""`longrein trust`."""

import sys

import click

from longrein._cli import options
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._core.text import spelled_out
from longrein._git.repository import project_of
from longrein._tasks.store.database import State
from longrein._tasks.store.projects import ProjectFacts


@click.command()
@options.folder
@click.option("--show", is_flag=True, help="Change nothing; show what is trusted and always allowed.")
@click.option("--revoke", is_flag=True, help='Stop trusting the project, and forget every "always" in it.')
@options.as_json
def trust(folder: str, show: bool, revoke: bool, as_json: bool) -> None:
    """Let agents load this project's own settings, hooks and MCP servers.

    These can run any command as you, and send model requests elsewhere. Read them first.

    \b
    Example:
      longrein trust -C ~/src/app
    """
    if show and revoke:
        raise UsageError("--show and --revoke were both given.", "Choose one.")
    project = run_until_interrupted(project_of(folder))
    with State(state_folder()) as state:
        settled = ProjectFacts(state, project)
        if revoke:
            settled.revoke()
        elif not show:
            settled.trust()
        trusted, rules = settled.trusted, settled.rules
    if as_json:
        print_json({"project": str(project), "trusted": trusted, "always": rules})
        return
    console = Console(sys.stdout)
    status = "is trusted: agents load" if trusted else "is not trusted: below full access, agents ignore"
    console.line(f"{project} {status} its settings, hooks and MCP servers.")
    for rule in rules:
        console.line(f"Always allowed: {spelled_out(rule)}")

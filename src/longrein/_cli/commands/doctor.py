"""`longrein doctor`."""

import sys

import click

from longrein._cli import options
from longrein._cli.terminal.console import Console, Span, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.hook_views import show_hooks
from longrein._cli.views.project import show_project
from longrein._core.disk.state import state_folder
from longrein._core.serialization import to_json
from longrein._setup.health import ToolStatus, examine
from longrein._version import __version__
from longrein.agents import AgentStatus


@click.command()
@options.folder
@options.as_json
def doctor(folder: str, as_json: bool) -> int:
    """Check agents, logins, build tools and the config. Exits with 1 if no task could run.

    It also shows the test commands and the gates that it finds in the project.

    \b
    Example:
      longrein doctor
    """
    health = run_until_interrupted(examine(state_folder(), folder))
    if as_json:
        print_json({"version": __version__, **to_json(health)})
        return 0 if health.ok else 1
    console = Console(sys.stdout)
    console.line((f"longrein {__version__}", "bold"), f" on Python {health.python}")
    _show(console, health.state, health.state.path)
    if health.daemon:
        _show(console, health.daemon, "running")
    console.gap()
    console.line(("Agents", "bold"))
    for agent in health.agents:
        _show(console, agent, agent.login)
    if health.hooks:
        console.gap()
        console.line(("Hooks", "bold"))
        show_hooks(console, health.hooks)
    if health.github:
        console.gap()
        console.line(("GitHub", "bold"))
    for repository in health.github:
        _show(console, repository, repository.path)
    console.gap()
    console.line(("Build tools", "bold"))
    for tool in health.tools:
        _show(console, tool, tool.path)
    if health.project:
        show_project(console, health.project)
    console.gap()
    console.line(
        ("Ready.", "green")
        if health.ok
        else ("Not ready: a task needs git, a state folder and one working agent.", "red")
    )
    return 0 if health.ok else 1


def _show(console: Console, status: AgentStatus | ToolStatus, detail: str | None) -> None:
    sign: Span = ("✓", "green") if not status.problem else ("✗", "red") if status.path else ("-", "dim")
    lead = ["  ", sign, f" {status.name:<8} {status.version or '':<9} "]
    console.paragraph(lead, status.problem or (detail or "", "dim"))

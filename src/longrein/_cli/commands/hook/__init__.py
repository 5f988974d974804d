"""`longrein hook`."""

import sys

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.commands.hook.push import pre_push
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import state_folder
from longrein._core.serialization import to_json
from longrein._git.repository import existing_folder, project_of, repository_at

_agents = click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Only this agent. Repeatable. Default: all that are installed.",
)


@click.group()
def hook() -> None:
    """Verify each change that your own agent makes, before it says that it is done.

    \b
    Examples:
      longrein hook install
      longrein hook status
    """


@hook.command()
@options.folder
@_agents
@click.option("--everywhere", is_flag=True, help="Act in any project that is trusted, or can be confined.")
def install(folder: str, agents: tuple[str, ...], everywhere: bool) -> None:
    """Add the hooks to your agents' settings, and let them act in this project.

    \b
    Example:
      longrein hook install --agent claude
    """
    from longrein._cli.views.hook_views import show_hooks, show_installation
    from longrein._setup.hooks import installer
    from longrein._setup.hooks.status import hook_statuses
    from longrein._setup.hooks.targets import own_launcher

    state, console = state_folder(), Console(sys.stdout)
    project = None if everywhere else run_until_interrupted(repository_at(existing_folder(folder))).root
    done = installer.install(state, project, agents)
    show_installation(console, done, own_launcher(state))
    here = project or run_until_interrupted(project_of(folder))
    if done.consent.project_at(str(here)):
        console.gap()
        names = [file.target.name for file in done.files]
        show_hooks(console, run_until_interrupted(hook_statuses(state, here, names)))
    console.gap()
    if done.consent.project_at(sys.prefix) or done.consent.project_at(__file__):
        warning = (
            "longrein is installed inside one of these projects, where an agent can edit what the hooks run."
        )
        console.paragraph(("Warning: ", "yellow"), f"{warning} Install it elsewhere, and run this again.")
    console.line("Restart any agent that is running, so that it loads the hooks.")


@hook.command()
@options.folder
@_agents
@click.option("--everywhere", is_flag=True, help="Drop every project, and so remove the hooks.")
def uninstall(folder: str, agents: tuple[str, ...], everywhere: bool) -> None:
    """Stop acting in this project, and remove the hooks once no project is left.

    It also ends an `install --everywhere`. With --agent, that agent's hooks are removed, and the rest stays.

    \b
    Example:
      longrein hook uninstall --everywhere
    """
    from longrein._cli.views.hook_views import show_installation
    from longrein._setup.hooks import installer

    project = None if everywhere else run_until_interrupted(project_of(folder))
    acted_everywhere = not everywhere and installer.read_consent(state_folder()).everywhere
    done, console = installer.uninstall(state_folder(), project, agents), Console(sys.stdout)
    show_installation(console, done, ())
    if acted_everywhere and not agents:
        console.line("This also turned --everywhere off, which would have kept them acting here.")
    if done.consent.projects and not agents:
        console.line("For those, the hooks stay in your agents' settings. --everywhere removes them.")


@hook.command()
@options.folder
@_agents
@options.as_json
def status(folder: str, agents: tuple[str, ...], as_json: bool) -> int:
    """Say whether each agent's hooks will fire here.

    Exits with 1 if none will, or if one that is installed will not.

    \b
    Example:
      longrein hook status --json
    """
    from longrein._cli.views.hook_views import show_hooks, show_projects
    from longrein._setup.hooks.installer import read_consent
    from longrein._setup.hooks.status import hook_statuses

    state, project = state_folder(), run_until_interrupted(project_of(folder))
    consent, statuses = read_consent(state), run_until_interrupted(hook_statuses(state, project, agents))
    if as_json:
        print_json(
            {"projects": consent.projects, "everywhere": consent.everywhere, "hooks": to_json(statuses)}
        )
    else:
        show_hooks(console := Console(sys.stdout), statuses)
        console.gap()
        show_projects(console, consent.projects, everywhere=consent.everywhere)
    return 0 if {each.fires for each in statuses if each.installed or agents} == {True} else 1


@hook.command(hidden=True)
@click.argument("agent")
def event(agent: str) -> None:
    """Answer the event on stdin. The agents run this."""
    from longrein._hooks.client import answer_event

    answer_event(agent)


hook.add_command(pre_push)

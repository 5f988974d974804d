"""The first steps of `longrein init`: what will run in this project, and the hooks."""

from pathlib import Path

import click

from longrein._cli.commands.hook import install
from longrein._cli.terminal.dialogue import Dialogue
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.hook_views import show_hooks
from longrein._cli.views.project import show_project
from longrein._config import load_config
from longrein._core.errors import UsageError
from longrein._core.text import spelled_out
from longrein._process import environments
from longrein._setup.hooks.installer import on_this_machine
from longrein._setup.hooks.status import hook_statuses
from longrein._setup.projects import languages, propose_commands
from longrein.verify._internal import bubblewrap, overview_of


def set_up_project(root: Path, agent: str | None, dialogue: Dialogue, state: Path) -> None:
    console, found = dialogue.console, ", ".join(languages(root))
    console.line((spelled_out(str(root)), "bold"), f" ({found})" * bool(found))
    _show_checks(root, dialogue)
    console.gap()
    console.paragraph(_about_confinement(state), " `longrein verify` runs them now, as you would.")
    console.gap()
    _offer_hooks(root, agent, dialogue, state)
    console.gap()


def _show_checks(root: Path, dialogue: Dialogue) -> None:
    overview = run_until_interrupted(overview_of(root))
    assert overview
    if not overview.tests:
        usual = [line for alias, line in propose_commands([root]).items() if alias.startswith("test")]
        like = f", much as `{'` and `'.join(usual)}` would" * bool(usual)
        dialogue.console.paragraph(f"No CI names a test command, so longrein finds the tests itself{like}.")
    show_project(dialogue.console, overview)


def _about_confinement(state: Path) -> str:
    if load_config(state).confine == "off":
        return "After an agent's change, the checks run with your permissions."
    if problem := run_until_interrupted(bubblewrap.problem(environments.for_checks())):
        return f"After an agent's change, the checks cannot be confined. {problem}"
    return "After an agent's change, the checks run confined to this project."


def _offer_hooks(root: Path, agent: str | None, dialogue: Dialogue, state: Path) -> None:
    if not (targets := [each for each in on_this_machine() if agent in (None, each.name)]):
        dialogue.say("No agent with hooks is installed. `longrein doctor` says how to install one.")
        return
    names = [target.name for target in targets]
    statuses = run_until_interrupted(hook_statuses(state, root, names))
    if all(status.fires for status in statuses):
        show_hooks(dialogue.console, statuses)
        return
    dialogue.say("With hooks, your own agent cannot call a change done unchecked. They go into:")
    for target in targets:
        dialogue.say(spelled_out(f"  {target.file}"))
    if dialogue.confirm("Install them, to act in this project?", default=True):
        try:
            click.get_current_context().invoke(install, folder=str(root), agents=names)
        except UsageError as error:
            dialogue.say(f"No hook was installed. {error}")
    else:
        dialogue.say('`longrein hook install` does that later. `longrein run "…"` needs no hook.')

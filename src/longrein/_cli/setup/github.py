"""`longrein init --github`."""

from pathlib import Path
from typing import cast, get_args

from longrein._cli.setup.given import Given, named_folders
from longrein._cli.terminal.dialogue import Dialogue
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._config import GitHub, ProjectSettings
from longrein._core.errors import UsageError
from longrein._core.text import spelled_out
from longrein._github.tokens import checked
from longrein._service.instance import running_daemon
from longrein._setup.config_file import ConfigFile
from longrein._setup.github import try_repository
from longrein._setup.projects import unused_name
from longrein.agents import Access

_ABOUT_THE_TOKEN = (
    "Make a fine-grained token for these repositories. It needs Contents, Issues and Pull requests to write, "
    "and Actions to read."
)


def set_up_github(given: Given, dialogue: Dialogue, state: Path) -> None:
    """A project that the config has keeps its settings, and those that [github] names stay."""
    file = ConfigFile(state)
    settings = file.settings()
    table: GitHub | None = settings.channels.get("github")
    known = {project.path: project for project in settings.projects.values()}
    token, chosen = table.token if table else None, []
    for name, folder in (named_folders(given) or {"": Path.cwd()}).items():
        try:
            home = run_until_interrupted(try_repository(folder, token))
        except UsageError as error:
            if not (dialogue.asks and error.code == "github"):
                raise
            dialogue.say(f"{error.cause} {_ABOUT_THE_TOKEN}")
            token = checked(dialogue.secret("Token (not shown)").strip(), "That")
            home = run_until_interrupted(try_repository(folder, token))
        if (project := known.get(folder.resolve())) is None:
            taken = {each.name: each.path for each in known.values()}
            access = given.access or dialogue.choice(f"Access to {home}", get_args(Access), "readonly")
            name = name if name and name not in taken else unused_name(folder, taken)
            project = known[folder] = ProjectSettings(
                name=name, path=folder, agent=given.agent, access=cast(Access, access)
            )
        chosen.append((project, home))
    new = [project for project, _ in chosen if project.name not in settings.projects]
    table = file.add_github([project.name for project, _ in chosen], new, token).channels["github"]
    assert table
    dialogue.say(f"Wrote {file.path}.")
    for project, home in chosen:
        only_answers = ", so it answers and opens no pull request" * (project.access == "readonly")
        dialogue.say(spelled_out(f"  {project.name}: {home}, {project.access}{only_answers}"))
    first = (
        "Restart the daemon"
        if running_daemon(state)
        else "Next: `longrein serve`, or `longrein service install`"
    )
    dialogue.say(f"{first}. Then give an issue the label {table.label}, or comment /longrein.")

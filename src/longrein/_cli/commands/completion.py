"""`longrein completion`, and the words that only longrein can offer."""

import contextlib
import sys

import click
from click.shell_completion import CompletionItem, get_completion_class

_TASKS_OFFERED = 30
_START_ZSH_COMPLETION = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags, agents and task ids.

    \b
    Examples:
      longrein completion bash >> ~/.bashrc
      longrein completion zsh >> ~/.zshrc
      longrein completion fish > ~/.config/fish/completions/longrein.fish
    """
    completer = get_completion_class(shell)
    assert completer
    script = completer(ctx.find_root().command, {}, "longrein", "_LONGREIN_COMPLETE").source()
    if shell == "zsh":  # Its first line has to stay first, for those who put the script on `fpath`.
        script = script.replace("\n", f"\n{_START_ZSH_COMPLETION}\n", 1)
    sys.stdout.write(f"{script.rstrip()}\n")


def folders(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def files(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def agent_names(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from longrein._config import load_config
    from longrein._core.disk.state import state_folder
    from longrein._core.errors import LongreinError
    from longrein.agents import all_agents

    agents = [*all_agents()]
    with contextlib.suppress(LongreinError, OSError):  # The command itself will say what is wrong.
        agents += load_config(state_folder()).agents
    return [agent.name for agent in agents if agent.name.startswith(typed)]


def task_ids(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from longrein._core.disk.state import state_folder
    from longrein._core.errors import LongreinError
    from longrein._tasks.tasks import Tasks
    from longrein._tasks.views.phrases import title_of

    if state_folder().is_dir():
        with contextlib.suppress(LongreinError):
            reports = Tasks(state_folder()).starting_with(typed, limit=_TASKS_OFFERED)
            return [CompletionItem(report.id, help=title_of(report)) for report in reports]
    return []

"""`longrein run`."""

import functools
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console, print_json, shares_a_file
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._core.values import Event
from longrein._tasks.model.request import TaskRequest, make_request
from longrein._tasks.tasks import Tasks


@click.command(cls=options.SentenceCommand)
@click.argument("prompt")
@options.folder
@click.option(
    "--agent",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Which agent works. Default: the first installed. Several race.",
)
@options.task
@click.option("--continue", "continue_last", is_flag=True, help="Continue this project's last session.")
@click.option("--session", "session_id", metavar="ID", help="Continue this session.")
@click.option("--wait-all", is_flag=True, help="In a race, let every agent finish, and compare them.")
@options.allow_test_changes
@options.allow_preexisting
@options.proof
@options.coverage
@options.timeout
@options.as_json
@click.option("--events", is_flag=True, help="Print every event as a line of JSON.")
def run(
    prompt: str,
    folder: str,
    as_json: bool,
    events: bool,
    allow_preexisting: bool,
    **given: Any,
) -> int:
    """Give a task to an agent, then build and test what it changed.

    PROMPT may be - to read it from stdin.

    \b
    Examples:
      longrein run "fix the rounding bug"
      longrein run --agent codex --allow-command "npm test" "add a --quiet flag"
      longrein run --agent claude --agent codex "speed up the parser"
      longrein run --continue "now cover it with a test"
    """
    if as_json and events:
        raise UsageError(
            "--json and --events both write to stdout.", "Choose one: the last event holds the report."
        )
    prompt = options.prompt_from(prompt)
    if at_terminal():
        asker = TerminalAsker()
        given |= {"approve": asker.approve, "answer": asker.answer}
    request = make_request(prompt, inherit_env=True, project=folder, **options.for_a_request(given))
    request = replace(request, asks_a_person=True)
    return run_until_interrupted(
        _follow(request, as_json=as_json, events=events, allow_preexisting=allow_preexisting)
    )


async def _follow(request: TaskRequest, *, as_json: bool, events: bool, allow_preexisting: bool) -> int:
    console = Console(sys.stderr if as_json else sys.stdout)

    @functools.cache
    def progress() -> Callable[[Event], None]:
        from longrein._cli.views.progress import Progress  # With the first event, when the agent is starting.

        return Progress(console, interactive=request.answer is not None)

    emit = _print_event if events else lambda event: progress()(event)
    report = await Tasks(state_folder()).run(request, emit)
    from longrein._cli.views.summary import exit_code, show_report

    if as_json:
        console.end_line()
        print_json(report.to_dict())
    elif not events:
        show_report(console, report)
    if report.error and (as_json or events or not shares_a_file(sys.stdout, sys.stderr)):
        Console(sys.stderr).paragraph(("Error: ", "red"), report.error.message)
    return exit_code(report, allow_preexisting=allow_preexisting)


def _print_event(event: Event) -> None:
    print_json(event.to_dict(), indent=None)

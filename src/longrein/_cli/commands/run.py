"""`longrein run`."""

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.running.plans import through_its_plan
from longrein._cli.running.requests import has_unread_input, request_for
from longrein._cli.terminal.asker import TerminalAsker, at_terminal
from longrein._cli.terminal.console import Console, print_json, shares_a_file
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.disk.state import state_folder
from longrein._core.values import Event
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.tasks import Tasks

if TYPE_CHECKING:
    from longrein._tasks.model.report import Report

_NUMBER = click.IntRange(1, 2**31 - 1)
_UNREAD = "What was piped in is not read. Add `--attach -` to send it along, or give - as the prompt."


@click.command(cls=options.SentenceCommand)
@click.argument("prompt", required=False)
@options.folder
@click.option(
    "--agent",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Which agent works. Default: the first installed. Several race.",
)
@click.option("--issue", type=_NUMBER, metavar="N", help="Resolve this issue on GitHub.")
@click.option(
    "--pr",
    "pull",
    type=_NUMBER,
    metavar="N",
    help="Work on this pull request's failing checks and review comments.",
)
@options.at_a_terminal
@click.option("--wait-all", is_flag=True, help="In a race, let every agent finish, and compare them.")
@options.allow_preexisting
@options.as_json
@options.events
def run(
    prompt: str | None,
    issue: int | None,
    pull: int | None,
    folder: str,
    as_json: bool,
    events: bool,
    allow_preexisting: bool,
    **given: Any,
) -> int:
    """Give a task to an agent, then build and test what it changed.

    PROMPT may be - to read it from stdin. With --issue or --pr it is optional.

    \b
    Examples:
      longrein run "fix the rounding bug"
      longrein run --plan --review codex "add a --quiet flag"
      longrein run --agent claude --agent codex "speed up the parser"
      longrein run --issue 12
      longrein run --continue "now cover it with a test"
    """
    options.check_one_output(as_json=as_json, events=events)
    asker = TerminalAsker() if at_terminal() else None
    if prompt is None and not (issue or pull):
        raise click.MissingParameter(param_hint="'PROMPT'", param_type="argument")
    prompt = options.prompt_from(prompt or "", given["attachments"])
    request = request_for("…" if issue or pull else prompt, folder, given, asker)
    if issue or pull:
        from longrein._cli.running.threads import about_a_thread

        request = run_until_interrupted(about_a_thread(request, prompt.strip(), issue, pull))
    if was_told := has_unread_input():
        Console(sys.stderr).paragraph(("! ", "yellow"), _UNREAD)
    exit_code = run_until_interrupted(
        follow(request, asker, as_json=as_json, events=events, allow_preexisting=allow_preexisting)
    )
    if not was_told and has_unread_input():  # What writes to the pipe may be slow to start.
        Console(sys.stderr).paragraph(("! ", "yellow"), _UNREAD)
    return exit_code


async def follow(
    request: TaskRequest, asker: TerminalAsker | None, *, as_json: bool, events: bool, allow_preexisting: bool
) -> int:
    console = Console(sys.stderr if as_json else sys.stdout)

    @functools.cache
    def progress() -> Callable[[Event], None]:
        from longrein._cli.views.progress import Progress  # With the first event, when the agent is starting.

        return Progress(console, asker, request.spec.project)

    async def run_one(request: TaskRequest) -> "Report":
        return await Tasks(state_folder()).run(
            request, _print_event if events else lambda event: progress()(event)
        )

    report = await through_its_plan(request, run_one, None if events else asker)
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

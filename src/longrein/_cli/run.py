"""`longrein run`."""

import functools
import sys
from collections.abc import Callable
from typing import Any, get_args

import click

from longrein._cli import options
from longrein._cli.asking import Asker, at_terminal
from longrein._cli.console import Console, print_json
from longrein._cli.signals import run_until_interrupted
from longrein._core.errors import UsageError
from longrein._core.text import decode
from longrein._core.values import Event
from longrein._tasks.request import FIX_ROUNDS, PROMPT_LIMIT, Request, make_request
from longrein._tasks.starting import carry_out
from longrein.agents import Access


@click.command(cls=options.SentenceCommand)
@click.argument("prompt")
@options.folder
@click.option(
    "--agent",
    multiple=True,
    metavar="NAME",
    help="Which agent works. Default: the first installed. Several race.",
)
@click.option(
    "--model", metavar="NAME", help="Which model it uses. cli-claude/M or openai/M also picks the agent."
)
@click.option("--access", type=click.Choice(get_args(Access)), default="read-write", show_default=True)
@click.option(
    "--allow-command",
    "allow_commands",
    multiple=True,
    metavar="PREFIX",
    help="Approve, ahead, a single command that starts with these words. Repeatable.",
)
@click.option("--continue", "continue_last", is_flag=True, help="Continue this project's last session.")
@click.option("--session", metavar="ID", help="Continue this session.")
@click.option(
    "--attach", "attachments", multiple=True, metavar="FILE", help="Send an image or a text file. Repeatable."
)
@click.option(
    "--fix-rounds",
    type=int,
    default=FIX_ROUNDS,
    show_default=True,
    metavar="N",
    help="How often failures go back to the agent.",
)
@click.option("--worktree", is_flag=True, help="Work on a branch and in a folder of the task's own.")
@click.option("--wait-all", is_flag=True, help="In a race, let every agent finish, and compare them.")
@click.option(
    "--fallback",
    multiple=True,
    metavar="NAME",
    help="Takes over after a rate limit or the last fix round. Repeatable.",
)
@click.option("--max-cost", type=float, metavar="USD", help="Stop once the task has cost this much.")
@click.option("--max-tokens", type=int, metavar="N", help="Stop once it has used this many, in and out.")
@click.option("--no-verify", is_flag=True, help="Do not build or test the change.")
@click.option("--no-memory", is_flag=True, help="Recall nothing, and keep this task out of the memory.")
@options.allow_test_changes
@options.allow_preexisting
@options.coverage
@options.timeout
@options.as_json
@click.option("--events", is_flag=True, help="Print every event as a line of JSON.")
def run(
    prompt: str,
    folder: str,
    no_verify: bool,
    no_memory: bool,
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
    if prompt == "-":
        prompt = decode(sys.stdin.buffer.read(4 * PROMPT_LIMIT + 1)) if sys.stdin else ""
    if at_terminal():
        asker = Asker()
        given |= {"approve": asker.approve, "answer": asker.answer}
    given |= {"verify": not no_verify, "memory": not no_memory}
    request = make_request(prompt, inherit_env=True, project=folder, **given)
    return run_until_interrupted(
        _follow(request, as_json=as_json, events=events, allow_preexisting=allow_preexisting)
    )


async def _follow(request: Request, *, as_json: bool, events: bool, allow_preexisting: bool) -> int:
    console = Console(sys.stderr if as_json else sys.stdout)

    @functools.cache
    def progress() -> Callable[[Event], None]:
        from longrein._cli.progress import Progress  # With the first event, when the agent is starting.

        return Progress(console, interactive=request.session.answer is not None)

    report = await carry_out(request, _print_event if events else lambda event: progress()(event))
    from longrein._cli.summary import exit_code, show_report

    if as_json:
        console.end_line()
        print_json(report.to_dict())
    elif not events:
        show_report(console, report)
    if report.error and (as_json or events or not sys.stdout.isatty()):
        Console(sys.stderr).line(("Error: ", "red"), report.error.message)
    return exit_code(report, allow_preexisting=allow_preexisting)


def _print_event(event: Event) -> None:
    print_json(event.to_dict(), indent=None)

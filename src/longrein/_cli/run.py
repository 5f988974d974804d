"""`longrein run`."""

import sys
from typing import Any, get_args

import click

from longrein._cli import options
from longrein._cli.asking import Asker, at_terminal
from longrein._cli.console import Console, print_json
from longrein._cli.signals import run_until_interrupted
from longrein._core.errors import UsageError
from longrein._core.text import decode
from longrein._core.values import Event
from longrein._tasks.launch import launched
from longrein._tasks.request import FIX_ROUNDS, PROMPT_LIMIT, Request, make_request
from longrein.agents import Access


class _PromptCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A sentence that starts with a dash is the prompt, since no option has a space in its name."""
        takes_value = {
            name for p in self.params if isinstance(p, click.Option) and not p.is_flag for name in p.opts
        }
        for index, word in enumerate(args if "--" not in args else ()):
            is_sentence = (
                word.startswith("-") and len(word.split()) > 1 and word.split("=")[0] not in takes_value
            )
            if (
                is_sentence
                and not word.startswith("-C/")
                and (index == 0 or args[index - 1] not in takes_value)
            ):
                return super().parse_args(ctx, [*args[:index], *args[index + 1 :], "--", word])
        return super().parse_args(ctx, args)


@click.command(cls=_PromptCommand)
@click.argument("prompt")
@options.folder
@click.option("--agent", metavar="NAME", help="Which agent works. Default: the first installed.")
@click.option(
    "--model", metavar="NAME", help="Which model it uses. One such as cli-claude/opus also picks the agent."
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
@click.option("--no-verify", is_flag=True, help="Do not build or test the change.")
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
    request = make_request(prompt, inherit_env=True, project=folder, verify=not no_verify, **given)
    return run_until_interrupted(
        _follow(request, as_json=as_json, events=events, allow_preexisting=allow_preexisting)
    )


async def _follow(request: Request, *, as_json: bool, events: bool, allow_preexisting: bool) -> int:
    console = Console(sys.stderr if as_json else sys.stdout)
    async with launched(request) as launch:
        # Imported here, while the agent starts.
        from longrein._cli.progress import Progress
        from longrein._cli.summary import exit_code, show_report
        from longrein._tasks.loop import run_task

        progress = Progress(console, interactive=request.session.answer is not None)
        report = await run_task(launch, _print_event if events else progress)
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

"""Options that several commands share."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, get_args

import click

from longrein._cli.commands import completion
from longrein._core.errors import UsageError
from longrein._core.text import decode

_Command = TypeVar("_Command", bound=Callable[..., Any])

folder = click.option(
    "-C",
    "folder",
    default=".",
    metavar="DIR",
    shell_complete=completion.folders,
    help="Work as if started in DIR.",
)
task_id = click.argument("task_id", metavar="[ID]", required=False, shell_complete=completion.task_ids)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document; progress goes to stderr."
)
allow_test_changes = click.option(
    "--allow-test-changes",
    is_flag=True,
    help="Accept a change that removes or skips tests, or edits how they run.",
)
events = click.option("--events", is_flag=True, help="Print every event as a line of JSON.")
one_agent = click.option(
    "--agent",
    metavar="NAME",
    shell_complete=completion.agent_names,
    help="Which agent works. Default: the first installed.",
)
timeout = click.option(
    "--timeout",
    type=float,
    default=3600.0,
    show_default=True,
    metavar="S",
    help="Seconds for the whole command.",
)
allow_preexisting = click.option(
    "--allow-preexisting",
    is_flag=True,
    help="Exit with 0 if every failing test failed before the change too.",
)
coverage = click.option("--coverage", is_flag=True, help="Show which of the changed lines the tests ran.")


def proof(command: _Command) -> _Command:
    for option in (
        click.option(
            "--proof-timeout",
            type=float,
            metavar="S",
            help="Seconds for the proof. Default: as long as the tests took, and at least 30.",
        ),
        click.option("--no-proof", is_flag=True, help="Do not prove that the tests check the change."),
        click.option("--no-gates", is_flag=True, help="Do not run the linters and type checkers of its CI."),
        click.option("--strict", is_flag=True, help="Pass only if the tests are proven to check the change."),
    ):
        command = option(command)
    return command


class SentenceCommand(click.Command):
    """One whose argument is a sentence."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if super().parse_args(ctx, self._sentence_last(args)) and not ctx.resilient_parsing:
            raise UsageError(
                "The text is several arguments.", 'Put it in quotes, as in "fix the rounding bug".'
            )
        return []

    def _sentence_last(self, args: list[str]) -> list[str]:
        """A sentence that starts with a dash is the argument, since no option has a space in its name."""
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
                return [*args[:index], *args[index + 1 :], "--", word]
        return args


def task(command: _Command) -> _Command:
    """What a task can be given, whether it is run or submitted."""
    from longrein._config import FIX_ROUNDS
    from longrein.agents import Access

    for option in reversed(
        (
            click.option(
                "--model",
                metavar="NAME",
                help="Which model it uses. cli-claude/M or openai/M also picks the agent.",
            ),
            click.option(
                "--access",
                type=click.Choice(get_args(Access)),
                help="What the agent may do without asking: read, also edit the project, or anything. "
                "Default: read-write, but a session that was readonly stays so.",
            ),
            click.option(
                "--allow-command",
                "allow_commands",
                multiple=True,
                metavar="PREFIX",
                help="Approve, ahead, a command that starts with these words. Repeatable.",
            ),
            click.option(
                "--sandbox", is_flag=True, help="Run every command unasked, confined and with no network."
            ),
            click.option(
                "--attach",
                "attachments",
                multiple=True,
                metavar="FILE",
                shell_complete=completion.files,
                help="Send an image or a text file, or with - what is piped in. Repeatable.",
            ),
            click.option(
                "--fix-rounds",
                type=int,
                default=FIX_ROUNDS,
                show_default=True,
                metavar="N",
                help="How often failures go back to the agent. Gaps take one of these rounds.",
            ),
            click.option(
                "--worktree", is_flag=True, help="Work on a branch and in a folder of the task's own."
            ),
            click.option(
                "--fallback",
                multiple=True,
                metavar="NAME",
                shell_complete=completion.agent_names,
                help="Takes over after a rate limit or the last fix round. Repeatable.",
            ),
            click.option(
                "--review",
                metavar="AGENT",
                shell_complete=completion.agent_names,
                help="Once the change passes, this agent reviews it, and its remarks go back for one round.",
            ),
            click.option(
                "--wait-for-limit",
                is_flag=True,
                help="At a subscription's limit, wait until it resets, within a --timeout if you give one.",
            ),
            click.option(
                "--max-cost", type=float, metavar="USD", help="Stop once the task has cost this much."
            ),
            click.option(
                "--max-tokens", type=int, metavar="N", help="Stop once it has used this many, in and out."
            ),
            click.option("--no-verify", is_flag=True, help="Do not build or test the change."),
            click.option(
                "--no-memory", is_flag=True, help="Recall nothing, and keep this task out of the memory."
            ),
        )
    ):
        command = option(command)
    return command


def at_a_terminal(command: _Command) -> _Command:
    """What `run` and `chat` both take."""
    for option in reversed(
        (
            task,
            click.option("--plan", is_flag=True, help="The agent proposes, and edits only once you approve."),
            click.option(
                "--continue",
                "continue_last",
                is_flag=True,
                help="Continue this project's last session, also one from an agent's own program.",
            ),
            click.option("--session", "session_id", metavar="ID", help="Continue this session."),
            allow_test_changes,
            proof,
            coverage,
            timeout,
            *(
                click.option(
                    f"--no-{name}", is_flag=True, help=f"Leave out the {name} of your config's [run]."
                )
                for name in ("worktree", "strict", "review")
            ),
        )
    ):
        command = option(command)
    return command


def check_one_output(*, as_json: bool, events: bool) -> None:
    if as_json and events:
        raise UsageError(
            "--json and --events both write to stdout.", "Choose one: the last event holds the report."
        )


def for_a_request(given: Mapping[str, Any]) -> dict[str, Any]:
    negated = {name.removeprefix("no_"): not value for name, value in given.items() if name.startswith("no_")}
    plain = {name: value for name, value in given.items() if not name.startswith("no_")}
    is_default = (
        click.get_current_context().get_parameter_source("timeout") is click.core.ParameterSource.DEFAULT
    )
    if is_default and (plain.get("wait_for_limit") or plain.get("plan")):  # These tell it from a given one.
        del plain["timeout"]
    return plain | negated | {"close_gaps": True}


def prompt_from(argument: str, attachments: Sequence[str] = ()) -> str:
    from longrein._tasks.model.spec import PROMPT_LIMIT

    if [argument, *attachments].count("-") > 1:
        raise UsageError("stdin can be read only once.", "Give - as the prompt or as one attachment.")
    if argument != "-":
        return argument
    return decode(sys.stdin.buffer.read(4 * PROMPT_LIMIT + 1)) if sys.stdin else ""

"""`longrein tasks list`, `watch` and `usage`."""

import asyncio
import contextlib
import shutil
import sys
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from longrein._cli import options
from longrein._cli.commands import completion
from longrein._cli.commands.tasks.lookup import on_tasks
from longrein._cli.terminal.console import Console, Span, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.evidence import VERDICT_STYLES
from longrein._core.serialization import to_json
from longrein._core.text import counted, one_line
from longrein._git.repository import project_of
from longrein._service.door import queue_is_shared
from longrein._tasks.tasks import Tasks

if TYPE_CHECKING:
    from longrein._tasks.overview.rows import TaskRow
    from longrein._tasks.overview.spending import Totals

_LISTED = 20
_NONE_YET = 'No tasks yet. Start one with `longrein run "…"`.'
_NEEDS = {None: "", "answer": "answer: ", "plan": "approve: ", "review": "review: "}
_OWN_SCREEN, _BACK, _CLEAR = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l", "\x1b[H\x1b[J"

_project = click.option(
    "-C", "folder", metavar="DIR", shell_complete=completion.folders, help="Only the tasks of this project."
)


@click.command("list")
@_project
@click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help=f"Default: {_LISTED}, or all with --json."
)
@options.as_json
def list_tasks(folder: str | None, limit: int | None, as_json: bool) -> None:
    """List tasks, newest first, with their phase or verdict, age and cost.

    \b
    Example:
      longrein tasks list -C . --limit 5
    """
    project = run_until_interrupted(project_of(folder)) if folder else None
    if as_json:
        return print_json(
            [each.to_dict() for each in on_tasks(lambda tasks: tasks.newest(project, limit=limit or -1))]
        )

    async def newest(tasks: Tasks) -> list["TaskRow"]:
        return await tasks.rows(await tasks.newest(project, limit=limit or _LISTED))

    console = Console(sys.stdout)
    for line in _lines(on_tasks(newest), console.width):
        console.line(*line)
    return None


@click.command()
@_project
def watch(folder: str | None) -> None:
    """Show the list live, with what needs you on top, until Ctrl-C.

    \b
    Example:
      longrein tasks watch
    """
    project = run_until_interrupted(project_of(folder)) if folder else ""
    is_a_screen = sys.stdout.isatty()
    sys.stdout.write(_OWN_SCREEN * is_a_screen)
    try:
        run_until_interrupted(_until_ctrl_c(_redraw(str(project), is_a_screen=is_a_screen)))
    finally:
        sys.stdout.write(_BACK * is_a_screen)


async def _until_ctrl_c(work: Awaitable[None]) -> None:
    with contextlib.suppress(asyncio.CancelledError):
        await work


async def _redraw(project: str, *, is_a_screen: bool) -> None:
    from longrein._core.disk.state import state_folder
    from longrein._service.crew import warnings_about
    from longrein._service.door import opened_tasks
    from longrein._tasks.overview.changes import moments_to_look
    from longrein._tasks.overview.rows import Sieve

    console, shown = Console(sys.stdout), None
    async for _ in moments_to_look(state_folder(), is_shared=queue_is_shared()):
        columns, height = shutil.get_terminal_size()
        async with opened_tasks() as tasks:  # Anew, since a queue may have come into being.
            rows, warnings = (
                await tasks.listed(Sieve(project=project), height),
                await warnings_about(tasks),
            )
        lines: list[list[Span]] = [[(one_line(f"! {each}", columns - 1), "yellow")] for each in warnings]
        if (lines := [*lines, *_lines(rows, columns)][: height - 1]) != shown:
            sys.stdout.write(_CLEAR if is_a_screen else "\n" * (shown is not None))
            for line in (shown := lines):
                console.line(*line)


def _lines(rows: Sequence["TaskRow"], columns: int) -> list[list[Span]]:
    states = [_NEEDS[row.need] + row.state + f", silent {row.quiet}" * bool(row.quiet) for row in rows]
    width, agents = max(map(len, states), default=0), max((len(row.agent) for row in rows), default=0)
    room = max(columns - 34 - width - agents, 16)
    lines: list[list[Span]] = [
        [
            f"{row.id} ",
            (f"{row.age:>6}  ", "dim"),
            (
                f"{state:<{width}} ",
                "cyan"
                if row.need or row.is_open
                else VERDICT_STYLES.get(row.outcome, "red" if row.outcome == "error" else "yellow"),
            ),
            (f"{'' if row.outcome == 'queued' else row.cost.replace('unknown', '$?'):>7}  ", "dim"),
            f"{row.agent:<{agents}}  {one_line(f'{row.project}: {row.title}', room)}",
        ]
        for row, state in zip(rows, states, strict=True)
    ]
    return lines or [[_NONE_YET]]


@click.command()
@click.option(
    "--days", type=click.IntRange(1, 3660), default=30, show_default=True, metavar="N", help="How far back."
)
@options.as_json
def usage(days: int, as_json: bool) -> None:
    """Print cost and tokens by agent, project and day, and how often first attempts passed.

    \b
    Example:
      longrein tasks usage --days 7
    """
    spending = on_tasks(lambda tasks: tasks.spending(days))
    if as_json:
        return print_json(to_json(spending))
    console, total = Console(sys.stdout), spending.total
    console.line(
        (f"{counted(total.tasks, 'task')} in {counted(days, 'day')}", "bold"),
        f": {total.cost}" * bool(total.tasks),
    )
    for heading, totals in (
        ("Agent", spending.agents),
        ("Project", spending.projects),
        ("Day", spending.days),
    ):
        _show_totals(console, heading, [each for each in totals if each.tasks or each.first_attempts])
    return None


def _show_totals(console: Console, heading: str, totals: Sequence["Totals"]) -> None:
    table = [(heading, "Tasks", "Tokens", "First passed", "Cost")]
    table += (
        (
            one_line(Path(each.name).name, 20),
            f"{each.tasks:,}",
            f"{each.input_tokens + each.output_tokens:,}",
            each.first_pass_rate,
            each.cost,
        )
        for each in totals
    )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, (name, tasks, tokens, rate, cost) in enumerate(table if totals else ()):
        if not number:
            console.gap()
        line = (
            f"{name:<{widths[0]}}  {tasks:>{widths[1]}}  {tokens:>{widths[2]}}  {rate:<{widths[3]}}  {cost}"
        )
        console.line((line, "plain" if number else "bold"))

"""`longrein build-test`."""

import json
import math
import sys
from pathlib import Path

import click

from longrein._cli.terminal.console import Console, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.evidence import CheckProgress
from longrein._core.errors import LongreinError
from longrein._git.repository import existing_folder
from longrein.verify._internal import Options
from longrein.verify._internal import build_test as qwen

_FILE = click.Path(path_type=Path)


@click.command("build-test")
@click.option(
    "--plan", required=True, type=_FILE, metavar="FILE", help="JSON whose files[].path are the changes."
)
@click.option("--worktree", required=True, metavar="DIR", help="The tree to build in.")
@click.option("--out", type=_FILE, metavar="FILE", help="Also write the report here.")
@click.option(
    "--timeout", type=float, default=540, show_default=True, metavar="S", help="Seconds for one command."
)
@click.option(
    "--budget", type=float, metavar="S", help="Seconds for all. Default: 570, or the timeout if more."
)
@click.option("--install/--no-install", default=True, help="Install missing dependencies.")
@click.option("--build-only", is_flag=True, help="Run no tests.")
@click.option("--resume", is_flag=True, help="Run the suites that the report in --out had no time for.")
def build_test(
    plan: Path,
    worktree: str,
    out: Path | None,
    timeout: float,
    budget: float | None,
    install: bool,
    build_only: bool,
    resume: bool,
) -> None:
    """Stand in for `qwen review build-test`. Like it, exits with 0 whenever a report is printed.

    \b
    Example:
      longrein build-test --plan plan.json --worktree . --out report.json
    """
    budget = max(timeout, 570) if budget is None else budget
    if not all(math.isfinite(seconds) and seconds > 0 for seconds in (timeout, budget)):
        raise LongreinError("--timeout and --budget take seconds.", "Give a finite number above 0.")
    if resume and (build_only or out is None):
        raise LongreinError(
            "--resume continues the tests of the report in --out.", "Give --out, and no --build-only."
        )
    progress = CheckProgress(Console(sys.stderr))
    options = Options(
        install=install, build_only=build_only, timeout=budget, check_timeout=timeout, on_event=progress
    )
    work = qwen.build_test(plan, existing_folder(worktree), options, earlier=out if resume else None)
    report = run_until_interrupted(work)
    print_json(report)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(json.dumps(report, indent=2) + "\n")

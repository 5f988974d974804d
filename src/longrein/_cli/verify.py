"""`longrein verify`."""

import sys
from typing import Any

import click

from longrein._cli import options
from longrein._cli.console import Console, print_json
from longrein._cli.progress import Progress
from longrein._cli.signals import run_until_interrupted
from longrein._cli.summary import VERDICT_EXIT_CODES, show_verification
from longrein._git.repository import existing_folder
from longrein.verify._api import check_folder
from longrein.verify._options import CHECK_TIMEOUT, Options


@click.command()
@options.folder
@click.option(
    "--base", metavar="REF", help="Compare with the merge base of REF. Default: the default branch."
)
@click.option("--all", "everything", is_flag=True, help="Check every module, changed or not.")
@click.option("--build-only", is_flag=True, help="Build, and run no tests.")
@click.option("--no-install", is_flag=True, help="Never install dependencies.")
@options.allow_test_changes
@options.timeout
@click.option(
    "--check-timeout",
    type=float,
    default=CHECK_TIMEOUT,
    show_default=True,
    metavar="S",
    help="Seconds for one command.",
)
@click.option("--jobs", type=int, metavar="N", help="Modules to check at once. Default: one for each core.")
@options.as_json
def verify(folder: str, base: str | None, no_install: bool, as_json: bool, **given: Any) -> int:
    """Build and test what differs from the default branch, uncommitted work included.

    \b
    Examples:
      longrein verify
      longrein verify --base origin/release --json
    """
    console = Console(sys.stderr if as_json else sys.stdout)
    chosen = Options(install=not no_install, on_event=Progress(console), **given)
    verification = run_until_interrupted(check_folder(existing_folder(folder), base, chosen))
    if as_json:
        print_json(verification.to_dict())
    else:
        show_verification(console, verification)
    return VERDICT_EXIT_CODES[verification.verdict]

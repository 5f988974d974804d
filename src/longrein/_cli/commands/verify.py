"""`longrein verify`."""

import sys
from typing import Any, BinaryIO

import click

from longrein._cli import options
from longrein._cli.terminal.console import Console, print_json
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.evidence import CheckProgress, show_verification
from longrein._config import load_config
from longrein._core.disk.state import state_folder
from longrein._core.errors import UsageError
from longrein._git.repository import existing_folder
from longrein.verify._internal import CHECK_TIMEOUT, Options, check_folder, exit_code_of


@click.command()
@options.folder
@click.option(
    "--base", metavar="REF", help="Compare with the merge base of REF. Default: the default branch."
)
@click.option("--all", "everything", is_flag=True, help="Check every module, changed or not.")
@click.option("--build-only", is_flag=True, help="Build, and run no tests.")
@click.option("--no-install", is_flag=True, help="Never install dependencies.")
@options.allow_test_changes
@options.allow_preexisting
@options.proof
@options.coverage
@click.option("--fail-under", type=float, metavar="PERCENT", help="Fail if fewer of the changed lines ran.")
@click.option(
    "--junit", type=click.File("wb", lazy=False), metavar="FILE", help="Also write JUnit XML to FILE."
)
@click.option("--markdown", is_flag=True, help="Print a summary for a pull request; progress goes to stderr.")
@click.option(
    "--github", is_flag=True, help="As a step of GitHub Actions: annotate the lines, and write its summary."
)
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
def verify(
    folder: str,
    base: str | None,
    no_install: bool,
    no_gates: bool,
    no_proof: bool,
    as_json: bool,
    markdown: bool,
    github: bool,
    junit: BinaryIO | None,
    allow_preexisting: bool,
    **given: Any,
) -> int:
    """Build and test what differs from the default branch, uncommitted work included.

    \b
    Examples:
      longrein verify
      longrein verify --base origin/release --json
    """
    forms = [
        flag for flag, on in {"--json": as_json, "--markdown": markdown, "--github": github}.items() if on
    ]
    if len(forms) > 1:
        raise UsageError(f"{forms[0]} and {forms[1]} both write to stdout.", "Choose one.")
    console = Console(sys.stderr if as_json or markdown else sys.stdout)
    # The user chose to run this code, unlike a task's, so it is confined only if they insist.
    config = load_config(state_folder())
    chosen = Options(
        install=not no_install,
        gates=not no_gates,
        proof=not no_proof,
        confine="require" if config.confine == "require" else "off",
        allowances=config.allowances,
        on_event=CheckProgress(console),
        **given,
    )
    reports = [junit.fileno()] if junit else []
    if github:
        from longrein._cli.actions.step import run_step

        verification = run_step(console, existing_folder(folder), base, chosen, config.pass_env, reports)
    else:
        checking = check_folder(existing_folder(folder), base, chosen, reports=reports)
        verification = run_until_interrupted(checking)
    if junit:
        from longrein.verify._internal import as_junit

        junit.write(as_junit(verification))
    if as_json:
        print_json(verification.to_dict())
    elif markdown:
        from longrein.verify._internal import as_markdown

        Console(sys.stdout).write(as_markdown(verification))
    elif not github:
        show_verification(console, verification)
    return exit_code_of(verification, allow_preexisting=allow_preexisting)

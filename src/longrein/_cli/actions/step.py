"""The step itself: verify with the runner deaf to the log, and then annotate and write the summary."""

import contextlib
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from longrein._cli.actions import shield
from longrein._cli.actions.event import base_of_event
from longrein._cli.terminal.console import Console
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._cli.views.evidence import show_verification
from longrein._core.errors import LongreinError, UsageError
from longrein._core.secrets.mask import Mask, masked
from longrein._core.values import reason_for
from longrein._git.repository import Repository, repository_at
from longrein._process import environments
from longrein.verify import Finding, Verification
from longrein.verify._internal import (
    NAME,
    Options,
    as_annotations,
    as_markdown,
    check_against,
    read_project_file,
    with_findings,
    without_a_run,
)

_LARGEST_SUMMARY = 1024 * 1024  # GitHub shows nothing of a larger one.
_FROM_THE_BASE = "The checks follow the base's version of this file. --allow-test-changes takes this one."


def run_step(
    console: Console,
    folder: Path,
    base: str | None,
    options: Options,
    pass_env: Sequence[str],
    reports: Sequence[int],
) -> Verification:
    mask, show = Mask(), options.on_event
    env = shield.shielded(environments.for_checks(), pass_env)
    options = replace(options, env=env, on_event=lambda event: show(mask.over(event)))
    hides_login = env.get("GITHUB_ACTIONS") == "true" and shield.is_withheld("GITHUB_TOKEN", pass_env)
    try:
        with _commands_stopped(console), shield.runner_files_kept(os.environ):
            verification = run_until_interrupted(_verify(folder, base, options, reports, hides_login))
            show_verification(console, masked(verification))
    except LongreinError as error:
        # Not left to `main`: the runner would take commands from its message, which can quote the change.
        reason = reason_for(error)
        _publish(console, without_a_run(Finding(code=reason.code, severity="doubt", message=reason.message)))
        raise click.exceptions.Exit(2 if isinstance(error, UsageError) else 1) from None
    _publish(console, verification)
    return verification


@contextlib.contextmanager
def _commands_stopped(console: Console) -> Iterator[None]:
    """The runner obeys `::name::` at the start of any line, and `##[name]` anywhere in one."""
    word = secrets.token_hex(16)
    console.line(f"::stop-commands::{word}")
    try:
        yield
    except LongreinError:  # After any other they stay off, for its traceback.
        console.line(f"::{word}::")
        raise
    console.line(f"::{word}::")


async def _verify(
    folder: Path, wanted: str | None, options: Options, reports: Sequence[int], hides_login: bool
) -> Verification:
    repository = await repository_at(folder)
    base = await base_of_event(repository, wanted, os.environ, timeout=options.timeout)
    settings = read_project_file(repository.root)
    if base.commit and not options.allow_test_changes:
        settings = await _project_file_at(repository, base.commit)
    is_edited = _lines(settings) != _lines(read_project_file(repository.root))
    async with contextlib.AsyncExitStack() as stack:
        if hides_login:
            repository = await stack.enter_async_context(shield.login_set_aside(repository))
        verification = await check_against(repository, base, settings, options, reports)
    note = Finding(code="base-settings", severity="note", message=_FROM_THE_BASE, path=NAME)
    return with_findings(verification, [note]) if is_edited else verification


def _lines(content: bytes | None) -> list[bytes]:
    """A checkout may have other line endings than its commit."""
    return (content or b"").splitlines()


async def _project_file_at(repository: Repository, commit: str) -> bytes | None:
    question = f"{commit}:{NAME}\n".encode()
    answer = await repository.git("cat-file", "--batch=%(objecttype)", "--follow-symlinks", stdin=question)
    kind, _, content = answer.partition(b"\n")
    return content[:-1] if kind == b"blob" else None


def _publish(console: Console, verification: Verification) -> None:
    for command in as_annotations(verification):
        console.line(command)
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(file).open("ab") as summary:
            written = os.fstat(summary.fileno()).st_size  # By an earlier command of this step.
            gap = b"\n\n" if written else b""
            text = as_markdown(verification, most_bytes=_LARGEST_SUMMARY - written - len(gap))
            summary.write(gap + text.encode())

"""`longrein hook pre-push`."""

import os
import sys

import click

from longrein._cli.terminal.console import Console
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.errors import UsageError
from longrein._core.text import listing
from longrein._git.repository import UNTRACKED, existing_folder, repository_at


@click.command("pre-push", hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def pre_push(context: click.Context, flags: tuple[str, ...]) -> int:
    """Verify what is being pushed, with these flags of `verify`. pre-commit runs this."""
    from longrein._cli.commands.verify import verify

    pushed = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    run_until_interrupted(_check_push(pushed))
    if branch := os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        Console(sys.stdout).line(
            f"Verifying {branch}. If the push has other branches, they are not verified."
        )
    base = ["--base", start] if (start := os.environ.get("PRE_COMMIT_FROM_REF")) else []
    with verify.make_context("verify", [*base, *flags], parent=context) as verifying:
        return int(verify.invoke(verifying))


async def _check_push(pushed: str) -> None:
    """The tests run in the working tree, so its verdict must not pass for that of other code."""
    repository = await repository_at(existing_folder("."))
    if len({await repository.ask("rev-parse", f"{name}^{{tree}}") for name in (pushed, "HEAD")}) > 1:
        remedy = "Check it out first, or push with SKIP=longrein."
        raise UsageError("What is being pushed is not what is checked out, so it cannot be verified.", remedy)
    changed = await repository.fields("diff-index", "-z", "--cached", "--name-only", "HEAD")
    if left_out := [*changed, *await repository.fields("ls-files", "-z", *UNTRACKED)]:
        Console(sys.stdout).line(f"The verdict includes {listing(left_out)}, which this push leaves out.")

"""What a workflow's event says that the checkout is to be compared with."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._git.base import Base, base_at, find_base
from longrein._git.repository import Repository

_COMMIT = re.compile(r"[0-9a-f]{40,64}")


async def base_of_event(
    repository: Repository, wanted: str | None, env: Mapping[str, str], *, timeout: float
) -> Base:
    if env.get("GITHUB_EVENT_NAME") == "pull_request_target":
        raise UsageError(
            "pull_request_target checks out the base, and would run a fork's code with your secrets.",
            "Start the workflow on pull_request.",
        )
    commit, target = _compared_with(_payload(env), await _head_and_parents(repository))
    if wanted is None and commit and _COMMIT.fullmatch(commit):
        # All zeros stand before a repository's first push.
        return await base_at(repository, commit, timeout=timeout) if commit.strip("0") else Base(None)
    return await find_base(repository, wanted, timeout=timeout, target=target)


def _compared_with(payload: object, commits: list[str]) -> tuple[str | None, str | None]:
    """The very commit, if the checkout is the event's own, and the branch whose merge base does otherwise."""
    match payload:
        case {"pull_request": {"head": {"sha": str(head)}, "base": {"ref": str(branch)}}}:
            # Not the payload's `base.sha`, which can be older than what GitHub has merged into.
            return commits[1] if commits[2:] == [head] else None, branch
        case {"merge_group": {"head_sha": str(head), "base_sha": str(base), "base_ref": str(ref)}}:
            return base if commits[:1] == [head] else None, ref.removeprefix("refs/heads/")
        case {"ref": str(ref), "before": str(before), "repository": {"default_branch": str(branch)}}:
            # Any other branch counts whole, or a second push would hide a test that the first weakened.
            return before if ref == f"refs/heads/{branch}" else None, branch
    return None, None


def _payload(env: Mapping[str, str]) -> object:
    if not (file := env.get("GITHUB_EVENT_PATH")):
        return None
    try:
        return json.loads(Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"The event cannot be read: {error}.", "Check GITHUB_EVENT_PATH.") from None


async def _head_and_parents(repository: Repository) -> list[str]:
    """From the commit's own text, since git shows no parents at the edge of a shallow clone."""
    if not (head := await repository.ask("rev-parse", "--verify", "--quiet", "HEAD")):
        return []
    header = (await repository.ask("cat-file", "commit", head) or "").partition("\n\n")[0]
    return [head, *re.findall(r"(?m)^parent (\w+)$", header)]

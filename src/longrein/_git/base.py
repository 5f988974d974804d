"""The commit that a branch started from. In a pull request it is fetched, since CI checks out one commit."""

import asyncio
import os
from collections.abc import Awaitable, Mapping
from dataclasses import replace
from typing import NamedTuple

from longrein._core.errors import UsageError
from longrein._git.repository import GitError, Repository

_DEFAULT_BRANCHES = (
    *("refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"),
    *("refs/heads/main", "refs/heads/master", "refs/heads/trunk"),
)
_TARGET_VARIABLES = (  # Each is set in a pull request alone.
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CODEBUILD_WEBHOOK_BASE_REF",
    "CHANGE_TARGET",
)
_TARGET_VARIABLE_IF = {  # What marks a pull request, and what then names its target. CircleCI names none.
    "TRAVIS_PULL_REQUEST": "TRAVIS_BRANCH",
    "DRONE_PULL_REQUEST": "DRONE_TARGET_BRANCH",
    "CI_COMMIT_PULL_REQUEST": "CI_COMMIT_TARGET_BRANCH",
    "APPVEYOR_PULL_REQUEST_NUMBER": "APPVEYOR_REPO_BRANCH",
    "CIRCLE_PULL_REQUEST": "",
}
# Git also runs without a terminal, so ssh cannot ask either. GIT_ASKPASS stays: it is how some CI logs in.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_FETCH_TIMEOUT = 120.0


class Base(NamedTuple):
    commit: str | None
    problem: str | None = None
    """Why there is none though there should be, and the remedy."""


async def find_base(
    repository: Repository, wanted: str | None, *, timeout: float, target: str | None = None
) -> Base:
    """The merge base with `wanted`, or else with the pull request's target or the default branch."""
    target = target or _pull_request_target(os.environ)
    if target and await _commit(repository, "HEAD"):
        return await _of_pull_request(repository, wanted, target, min(timeout, _FETCH_TIMEOUT))
    tip = await _default_branch(repository) if wanted is None else await _required(repository, wanted)
    commit = await _merge_base(repository, tip)
    if wanted and not commit and await _is_shallow(repository):
        cause = f"This shallow clone ends before the merge base with {wanted}"
        return Base(None, f"{cause}, so what changed is unknown. Run `git fetch --unshallow`.")
    return Base(commit)


async def base_at(repository: Repository, commit: str, *, timeout: float) -> Base:
    """For one whose id is known. Only its files are compared, so it is fetched without its history."""
    if await _commit(repository, commit):
        return Base(commit)
    depth = ["--depth=1"] if await _is_shallow(repository) else []
    fetching = _git_fetch(repository, *depth, "--", "origin", commit)
    if failure := await _failure_of(fetching, min(timeout, _FETCH_TIMEOUT)):
        cause = f"The base {commit[:12]} is not in this checkout, so what changed is unknown."
        return Base(None, f"{cause} {failure} Check out with `fetch-depth: 0`, or pass --base.")
    return Base(commit)


def _pull_request_target(env: Mapping[str, str]) -> str | None:
    """A branch, or HEAD for the remote's default one."""
    named = [env.get(name) for name in _TARGET_VARIABLES]
    named += (
        env.get(name) or "HEAD"
        for sign, name in _TARGET_VARIABLE_IF.items()
        if env.get(sign, "") not in ("", "false")
    )
    return next((name.removeprefix("refs/heads/") for name in named if name), None)


async def _of_pull_request(repository: Repository, wanted: str | None, target: str, timeout: float) -> Base:
    if wanted is not None and (commit := await _merge_base(repository, await _commit(repository, wanted))):
        return Base(commit)
    remotes = (await repository.ask("remote") or "").split()
    remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    tracking = f"refs/remotes/{remote}/{target}"
    failure = await _fetch(repository, remote, target, wanted or tracking, timeout) if remotes else None
    if wanted is not None:
        tip: str | None = await _required(repository, wanted)
    else:
        tip = await _commit(repository, tracking)
        # A whole repository with no remote is not CI's checkout, but one that the job has made.
        if not (tip or remotes or await _is_shallow(repository)):
            tip = await _commit(repository, f"refs/heads/{target}") or await _default_branch(repository)
    if commit := await _merge_base(repository, tip):
        return Base(commit)
    cause = f"The pull request has no merge base with {wanted or target} here, so what changed is unknown."
    remedy = (
        "Check out the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab), or pass --base."
    )
    return Base(None, " ".join(filter(None, (cause, failure, remedy))))


async def _fetch(repository: Repository, remote: str, target: str, tip: str, timeout: float) -> str | None:
    """Fetch the target, with as much history as it takes to join HEAD to `tip`. Returns what went wrong."""
    source, tracking = (
        target if target == "HEAD" else f"refs/heads/{target}",
        f"refs/remotes/{remote}/{target}",
    )
    if await repository.ask("check-ref-format", tracking) is None:
        return "That is not the name of a branch."

    async def deepen() -> None:
        for more in ("--deepen=50", "--deepen=1000", "--unshallow"):
            depth = [more] if await _is_shallow(repository) else []
            await _git_fetch(repository, *depth, "--", remote, f"+{source}:{tracking}")
            if not depth or await _merge_base(repository, await _commit(repository, tip)):
                break

    return await _failure_of(deepen(), timeout)


async def _git_fetch(repository: Repository, *arguments: str) -> None:
    quiet = replace(repository, env={**repository.env, **_NO_PROMPTS})
    command = ("fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-auto-gc")
    await quiet.git(*command, *arguments)


async def _failure_of(fetching: Awaitable[None], timeout: float) -> str | None:
    try:
        async with asyncio.timeout(timeout):
            await fetching
    except TimeoutError:
        return f"git fetch did not finish in {timeout:g} s."
    except GitError as error:
        return f"{error.cause.rstrip('.')}."
    return None


async def _default_branch(repository: Repository) -> str | None:
    found = await repository.ask("for-each-ref", "--format=%(refname)", *_DEFAULT_BRANCHES) or ""
    return next((name for name in _DEFAULT_BRANCHES if name in found.split()), None)


async def _required(repository: Repository, name: str) -> str:
    if commit := await _commit(repository, name):
        return commit
    raise UsageError(f"The base {name!r} is not a commit here.", "Check the name, or fetch it first.")


async def _commit(repository: Repository, name: str) -> str | None:
    return await repository.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


async def _merge_base(repository: Repository, tip: str | None) -> str | None:
    return await repository.ask("merge-base", "HEAD", tip) if tip else None


async def _is_shallow(repository: Repository) -> bool:
    return await repository.ask("rev-parse", "--is-shallow-repository") == "true"

"""A checkout's place on GitHub: its repositories there, and fetching and pushing with the token."""

import contextlib
import os
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from longrein import _process
from longrein._core.errors import UsageError
from longrein._git import branches
from longrein._git.repository import GitError, Repository, find_repository
from longrein._github import tokens
from longrein._github.api import GitHubApi, Json
from longrein._github.errors import NEW_TOKEN, GitHubError, TryAgainError
from longrein._process import environments

_ADDRESS = (
    r"(?:\w+://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|(?:[^/@]+@)?(\w[\w.-]*):/?)([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_NO_LOGIN = (
    r"(?i)authenticat|could not read (?:username|password)|terminal prompts disabled|denied|\b40[13]\b"
)
_REFUSALS = {
    r"non-fast-forward|fetch first": "Someone else has pushed to that branch. Merge their commits first.",
    r"without `?workflows?`? (?:scope|permission)": "The token needs to be allowed to edit workflows.",
    r"couldn't find remote ref": "That branch is gone.",
    r"\brejected\b": "A rule of the repository refuses it.",
    rf"{_NO_LOGIN}|not found": "The token or key needs access to the repository's contents.",
}


@dataclass(frozen=True, kw_only=True)
class Hosting:
    checkout: Repository
    api: GitHubApi
    home: str
    """The repository that has the issues and the pull requests, as OWNER/NAME."""
    own: str
    """That which gets our branches: a fork of it, or the same."""
    url: str
    """The git address of `own`."""
    is_unattended: bool
    may_push: bool
    """Not if the user has given the remote a push address that leads nowhere."""

    @property
    def path(self) -> str:
        return f"/repos/{self.home}"

    def url_of(self, repository: str) -> str:
        """Reached in the way that the user reaches their own."""
        start, _, end = self.url.rpartition(self.own)
        return start + repository + end

    async def default_branch(self) -> str:
        return str((await self.api.get(self.path))["default_branch"])

    async def fetch(self, ref: str, repository: str | None = None) -> str:
        """Returns its commit. Other fetches may run beside it, so FETCH_HEAD would not do."""
        name, url = f"refs/longrein/fetched-{os.urandom(4).hex()}", self.url_of(repository or self.home)
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        await self._git(url, "fetch", *options, "--", url, f"+{ref}:{name}")
        commit = await self.checkout.text("rev-parse", "--verify", name)
        await self.checkout.ask("update-ref", "-d", name)
        return commit

    async def reach(self) -> None:
        await self._git(self.url, "ls-remote", "--", self.url, "HEAD")

    async def push(self, commit: str, repository: str, branch: str) -> None:
        """Never by force, and never to a default branch."""
        if not self.may_push:
            raise UsageError("The remote's push address is not on GitHub.", "See `git remote --verbose`.")
        if branch == (await self.api.get(f"/repos/{repository}"))["default_branch"]:
            raise GitHubError(
                f"{branch} is the default branch of {repository}.", "longrein never pushes to one."
            )
        url = self.url_of(repository)
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
        await self._git(url, "push", *options, "--", url, f"{commit}:refs/heads/{branch}")

    async def _git(self, url: str, *arguments: str) -> None:
        """A person's own login comes first. A daemon goes by its token."""
        place, root = urlsplit(url), self.checkout.root
        is_the_tokens = (
            place.hostname in _hosts_of(self.api.url) and place.scheme == urlsplit(self.api.url).scheme
        )
        login = branches.Login(url, self.api.token) if self.api.token and is_the_tokens else None
        try:
            if not (login and self.is_unattended):
                try:
                    await branches.over_the_network(root, *arguments, users_checkout=not self.is_unattended)
                except GitError as error:
                    if not (login and re.search(_NO_LOGIN, error.cause)):
                        raise
                else:
                    return
            await branches.over_the_network(
                root, *arguments, users_checkout=not self.is_unattended, login=login
            )
        except GitError as error:
            remedy = next((text for sign, text in _REFUSALS.items() if re.search(sign, error.cause)), None)
            raise (GitHubError if remedy else TryAgainError)(
                error.cause, remedy or "", code="remote"
            ) from None


@contextlib.asynccontextmanager
async def hosting_of(
    folder: Path, *, token: str | None = None, between_writes: float | None = None
) -> AsyncIterator[Hosting]:
    """A daemon gives `between_writes`. It works in the repository of its remote, also if that is a fork."""
    if (checkout := await find_repository(folder)) is None:
        raise UsageError(f"{folder} is not a git repository.", "Clone the project from GitHub.")
    remote = await checkout.ask("config", "remote.pushDefault") or "origin"
    if not (found := await _remote(checkout, remote)):
        raise UsageError(
            f"{checkout.root} has no remote {remote} on GitHub.", f"Add it: git remote add {remote} URL"
        )
    pushing = await _remote(checkout, remote, "--push")
    url, host, own = pushing or found
    if not (token := token or await tokens.token_for(host)):
        raise UsageError(f"There is no token for {host}.", NEW_TOKEN, code="github")
    api = GitHubApi(tokens.api_url(host), token, between_writes=between_writes or 0)
    async with contextlib.aclosing(api):
        is_unattended = between_writes is not None
        home = found[2] if is_unattended or found[2] != own else await _home(checkout, api, host, own)
        yield Hosting(
            checkout=checkout,
            api=api,
            home=home,
            own=own,
            url=url,
            is_unattended=is_unattended,
            may_push=bool(pushing),
        )


async def _home(checkout: Repository, api: GitHubApi, host: str, own: str) -> str:
    """What `gh repo set-default` chose, else the remote upstream, else what it is a fork of."""
    chosen = re.findall(
        r"(?m)^remote\.(.+)\.gh-resolved base$",
        await checkout.ask("config", "--get-regexp", "gh-resolved$") or "",
    )
    for remote in (*chosen, "upstream"):
        if (found := await _remote(checkout, remote)) and found[1] == host:
            return found[2]
    about: Json = await api.get(f"/repos/{own}")
    return str(about.get("parent", about)["full_name"])


async def _remote(checkout: Repository, name: str, *options: str) -> tuple[str, str, str] | None:
    """Its address, its host, and OWNER/NAME."""
    url = await checkout.ask("remote", "get-url", *options, "--", name) or ""
    if not (found := re.fullmatch(_ADDRESS, url, re.ASCII)):
        return None
    host = (found[1] or found[2]).lower()
    return url, host if url.startswith("http") else await _behind_the_alias(host), found[3]


async def _behind_the_alias(host: str) -> str:
    if host != "github.com" and _process.find_program("ssh", env := environments.for_checks()):
        outcome = await _process.run(["ssh", "-G", "--", host], cwd=Path("/"), env=env, timeout=10)
        host = next(iter(re.findall(r"(?m)^hostname (\S+)$", outcome.output)), host)
    return "github.com" if host == "ssh.github.com" else host


def _hosts_of(api_url: str) -> tuple[str, str]:
    host = urlsplit(api_url).hostname or ""
    return host, host.removeprefix("api.")

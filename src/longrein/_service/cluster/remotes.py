"""A project as a worker gets it: fetched from its git remote, with the result pushed back as a branch."""

import hashlib
import re
import socket
from dataclasses import replace
from pathlib import Path

from longrein._core.disk import locks
from longrein._core.errors import LongreinError, UsageError
from longrein._core.values import Reason
from longrein._git import branches
from longrein._git.repository import (
    Repository,
    existing_folder,
    find_repository,
    initialize,
    open_repository,
)
from longrein._tasks.model.job import Remote
from longrein._tasks.model.report import Report
from longrein._tasks.store.database import State
from longrein._tasks.store.records import TaskStore
from longrein._tasks.views.commits import commit_message
from longrein._tasks.worktrees.checkouts import Worktrees


async def remote_of(folder: Path) -> Remote:
    """That of the current branch, or else the default branch of origin."""
    repository = await _repository_with(folder)
    name, ref = await _upstream(repository) or ("origin", "HEAD")
    if not (url := await repository.ask("remote", "get-url", "--", name)):
        raise UsageError(
            f"{repository.root} has no remote for workers to fetch.", "Add one: git remote add origin URL"
        )
    url = re.sub(r"(?i)^(https?://)[^/]*@", r"\1", url)  # A password or a token stays on this machine.
    url = url if ":" in url else str((repository.root / url).resolve())
    return Remote(url=url, ref=ref, folder=str(folder.resolve().relative_to(repository.root)))


async def is_pushed(folder: Path) -> bool:
    """Whether a worker would get all that this checkout has."""
    repository = await _repository_with(folder)
    pushed = await branches.tip(repository, "@{upstream}" if await _upstream(repository) else "origin/HEAD")
    return pushed == await branches.tip(repository, "HEAD") and not await repository.ask(
        "status", "--porcelain"
    )


async def _repository_with(folder: Path) -> Repository:
    if (repository := await find_repository(existing_folder(folder))) is None:
        raise UsageError(f"{folder} is not a git repository, so no worker can fetch it.", "Give it a remote.")
    return repository


async def _upstream(repository: Repository) -> tuple[str, str] | None:
    """The remote's name and the ref there, if the current branch follows one."""
    if not (branch := await repository.ask("symbolic-ref", "--short", "--quiet", "HEAD")):
        return None
    name = await repository.ask("config", f"branch.{branch}.remote")
    ref = await repository.ask("config", f"branch.{branch}.merge")
    return (name, ref) if name and name != "." and ref else None


async def prepare(task_id: str, remote: Remote, state: Path, after: str | None) -> Path:
    """Start the task's branch, from the one that its conversation pushed last if that is still there."""
    last_part = remote.url.rstrip("/").removesuffix(".git").rpartition("/")[2]
    name = re.sub(r"\W+", "-", last_part).strip("-")[:60] or "project"
    root = state.resolve() / "projects" / hashlib.sha256(remote.url.encode()).hexdigest()[:16] / name
    root.mkdir(parents=True, exist_ok=True)
    with State(state) as opened:
        async with locks.working_tree(root, state, lambda: None):
            if Worktrees(opened).find(f"longrein/{task_id}") is None:
                await Worktrees(opened).create(await _fetch(root, remote, after), task_id)
    return root / remote.folder if (root / remote.folder).is_dir() else root


async def clear_away(task_id: str, state: Path) -> None:
    """What an earlier start left here, which is older than the checkpoint if another worker came between."""
    with State(state) as opened:
        if worktree := Worktrees(opened).find(f"longrein/{task_id}"):
            await Worktrees(opened).remove(worktree)
        TaskStore(opened).forget(task_id)


async def _fetch(root: Path, remote: Remote, after: str | None) -> Repository:
    await initialize(root)  # Each time: past a half-made one, git would go on to a repository above it.
    clone = open_repository(root)
    assert clone
    earlier = f"refs/heads/{after}"
    goes_on = bool(after and await branches.over_the_network(root, "ls-remote", "--", remote.url, earlier))
    await _check_out(clone, remote.url, earlier if goes_on else remote.ref)
    if (root / ".gitmodules").exists():
        # Only the user's branch may say where submodules come from. An agent wrote the other, and could name
        # any repository that this machine can read.
        if goes_on:
            await _check_out(clone, remote.url, remote.ref)
        await clone.git("config", "--", "remote.origin.url", remote.url)  # Relative addresses start from it.
        await clone.git("submodule", "--quiet", "sync", "--recursive")
        await _update_submodules(root, "--init")
        if goes_on:
            await _check_out(clone, remote.url, earlier)
            await _update_submodules(root)
    return clone


async def _check_out(clone: Repository, url: str, ref: str) -> None:
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", url, f"+{ref}:refs/fetched")
    await branches.over_the_network(clone.root, *fetch)
    await clone.git("checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", "refs/fetched")
    await clone.git("clean", "--quiet", "-ffd")  # A submodule that was removed would count as new work.


async def _update_submodules(root: Path, *options: str) -> None:
    update = ("submodule", "--quiet", "update", "--force", "--recursive", *options)
    await branches.over_the_network(root, *update)


async def publish(report: Report, remote: Remote, state: Path) -> Report:
    """Its worktree goes, unless that is the only place with the work."""
    with State(state) as opened:
        worktrees = Worktrees(opened)
        if (worktree := worktrees.find(report.branch)) is None:
            return report
        try:
            # A task that was killed, or met a full disk, has committed nothing.
            changed = await worktrees.save(worktree, commit_message(report)) != worktree.start
            if changed:  # By force, since a worker that died may have pushed this task's branch already.
                push = ("push", "--quiet", "--", remote.url, f"+{worktree.ref}:{worktree.ref}")
                await branches.over_the_network(worktree.project, *push)
        except (LongreinError, OSError) as error:
            where = f"The work is on {socket.gethostname()}, in {worktree.path}."
            return replace(report, status="error", error=Reason(code="remote", message=f"{error} {where}"))
        await worktrees.remove(worktree)
    return replace(report, worktree=None, branch=report.branch if changed else None, continue_command=None)

"""Where a checkout stands, and how it got there."""

from typing import NamedTuple

from longrein._core.disk.stamps import Stamp, stamp_of
from longrein._git.repository import Repository

_STEPS_READ = 200


class Head(NamedTuple):
    commit: str | None
    """None before a branch's first commit."""
    branch: str | None
    """None if it is detached."""

    def __str__(self) -> str:
        commit = f"commit {self.commit[:8]}" if self.commit else "no commit"
        return f"{self.branch} ({commit})" if self.branch else commit


async def read_head(repository: Repository) -> Head:
    if both := await repository.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"):
        commit, name, *_ = both.split("\n")
        return Head(commit, None if name == "HEAD" else name.removeprefix("refs/heads/"))
    return Head(None, await repository.ask("symbolic-ref", "--short", "--quiet", "HEAD"))


def head_stamps(repository: Repository) -> list[Stamp]:
    """They change when the head does, and cost no process."""
    return [
        stamp_of(repository.index.parent / name) for name in ("HEAD", "logs/HEAD", "reftable/tables.list")
    ]


async def verbs_between(repository: Repository, old: Head, new: Head) -> set[str]:
    """Those of the git commands that led from one commit to the other, such as "commit" and "pull"."""
    if old.commit == new.commit:
        return set()
    log = await repository.ask(
        "log", "-g", "--no-show-signature", f"-n{_STEPS_READ}", "--format=%H %gs", "HEAD"
    )
    steps = [(*line.replace(":", " ").split(), "")[:2] for line in (log or "").splitlines()]
    verbs = set()
    for (commit, verb), (earlier, _) in zip(steps, [*steps[1:], (None, "")], strict=False):
        if commit != earlier:
            verbs.add(verb)
        if earlier == old.commit:
            return verbs
    # The reflog is off, or was emptied.
    is_ahead = await repository.ask("merge-base", "--is-ancestor", old.commit or "HEAD", "HEAD") is not None
    return {"commit" if is_ahead else "checkout"}

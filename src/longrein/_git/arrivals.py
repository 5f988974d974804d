"""What a checkout, a pull or a reset brought into a tree, apart from what was committed there meanwhile."""

from typing import NamedTuple

from longrein._git.repository import Repository
from longrein._git.trees import Change, compare


class Arrivals(NamedTuple):
    changes: list[Change]
    left_behind: bool
    """Whether commits were made that the checkout no longer has."""


async def arrivals(repository: Repository, old: str, new: str, *, since: float) -> Arrivals:
    """Between two commits, by commits that are older than that time."""
    recent = f"--since=@{int(since)}"
    log = ("log", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--cc", recent)
    own = {path.strip("\n") for path in await repository.fields(*log, f"{old}..{new}", "--")}
    changes = [change for change in await compare(repository, old, new) if change.path not in own]
    if start := await repository.ask(
        "rev-list", "-1", "--first-parent", f"--until=@{int(since) - 1}", new, "--"
    ):
        is_behind = await repository.ask("merge-base", "--is-ancestor", start, old) is not None
        changes += (c for c in await compare(repository, old, start) if c.path in own and not is_behind)
    visited = await repository.ask(
        "log", "-g", "--format=%H %gs", "--no-show-signature", recent, "HEAD", "--"
    )
    made = [
        line.split()[0]
        for line in (visited or "").splitlines()
        if line.partition(" ")[2].startswith("commit")
    ]
    elsewhere = [await repository.ask("branch", "--contains", commit) for commit in made if commit != old]
    return Arrivals(changes, any(branches and "* " not in branches for branches in elsewhere))

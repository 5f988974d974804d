"""The work on a branch as a patch, committed or not."""

import tempfile
from pathlib import Path

from longrein._git.base import find_base
from longrein._git.repository import Repository
from longrein._git.snapshots import Snapshots
from longrein._git.trees import Trees

_FETCH_TIMEOUT = 60.0


async def pending_patch(repository: Repository, base: str | None) -> bytes:
    """Against what `longrein verify` would compare with, or failing that against HEAD."""
    commit, _ = await find_base(repository, base, timeout=_FETCH_TIMEOUT)
    with tempfile.TemporaryDirectory(prefix="longrein-objects-") as objects:
        trees = Trees(repository, Path(objects))
        with Snapshots(trees, look_inside=False, leave_out_large=True) as snapshots:
            tree = await snapshots.take()
        old = commit or await repository.ask("rev-parse", "--verify", "--quiet", "HEAD")
        return await trees.readable_patch(old or await trees.repository.text("mktree", stdin=b""), tree)

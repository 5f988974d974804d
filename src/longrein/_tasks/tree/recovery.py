"""The change of a task that has not recorded it: it is running, it was killed, or the disk was full."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from longrein._core.disk.stamps import touched_at
from longrein._git.repository import Repository
from longrein._git.snapshots import Snapshots
from longrein._git.trees import Change, Trees
from longrein._tasks.store.records import Delta, Start
from longrein._tasks.tree.journal import Journal, JournalNotes

_CLOCK_LAG_NS = 20_000_000  # Files get their times from a coarse clock.
_LAST_WRITES_NS = 3_000_000_000  # The journal is touched twice a second, and an agent takes a moment to die.


@contextlib.contextmanager
def passing_trees(repository: Repository, *snapshots: Path) -> Iterator[Trees]:
    """They read tasks' snapshots, and write elsewhere: the state's disk may be full."""
    with tempfile.TemporaryDirectory(prefix="longrein-objects-") as objects:
        trees = Trees(repository, Path(objects))
        for folder in snapshots:
            trees.take_in(folder)
        yield trees


async def recover(trees: Trees, snapshots: Path, start: Start, *, is_running: bool = False) -> Delta | None:
    """What differs from its first snapshot now, less what changed before or after the task."""
    with Snapshots(trees, leave_out_large=True) as series:
        now = await series.take_like(start.tree)
    root, notes = trees.repository.root, Journal(snapshots).read()
    if is_running:
        notes = replace(notes, last_alive_ns=None)
    changes = [c for c in await trees.changes(start.tree, now) if _may_be_its(c, root, start, notes)]
    if not changes:
        return None
    explained = notes.explained(root)
    return Delta(
        before=start.tree,
        after=await trees.graft(start.tree, {change.path: change.new for change in changes}),
        unexplained=tuple(change.path for change in changes if change.path not in explained),
        modes=notes.modes,
        head=start.head,
    )


def _may_be_its(change: Change, root: Path, start: Start, notes: JournalNotes) -> bool:
    if change.path in notes.edits or (touched := touched_at(root / change.path)) is None:
        return True
    if change.old is None and touched < start.at_ns - _CLOCK_LAG_NS:  # Git ignored it at the time.
        return False
    is_folder = (root / change.path).is_dir()  # A submodule, whose time says nothing of its files.
    return is_folder or notes.last_alive_ns is None or touched <= notes.last_alive_ns + _LAST_WRITES_NS

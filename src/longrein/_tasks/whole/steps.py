"""What a series of tasks did to each file, and taking that out of a file that others have edited too."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._git.branches import merge_file
from longrein._git.trees import Change, Entry, Trees
from longrein._tasks.store.records import Delta, Record, TaskStore
from longrein._tasks.tree import changes
from longrein._tasks.tree.journal import Journal
from longrein._tasks.tree.recovery import passing_trees, recover


@dataclass(frozen=True, kw_only=True)
class Imprint:
    """Of each task's trees, only what it changed is kept. So they are joined file by file."""

    trees: Trees
    steps: dict[str, list[Change]] = field(default_factory=dict)
    """For each file, oldest first. Where one does not begin as the last ended, someone else was at work."""
    files: dict[str, list[str]] = field(default_factory=dict)
    """For each task that has snapshots."""
    unexplained: set[str] = field(default_factory=set)
    modes: dict[str, int] = field(default_factory=dict)
    notices: list[Reason] = field(default_factory=list)


def may_have_changed(store: TaskStore, record: Record) -> bool:
    report = record.report
    if record.was_killed and not (record.start or record.delta or report.changed_files):
        # No turn begins before the first snapshot is on record. Only the first release, with no specs, did.
        return report.access != "readonly" and store.spec(report.id) is None
    return bool(record.start or record.delta or report.changed_files or changes.is_open(report))


@contextlib.asynccontextmanager
async def imprint_of(store: TaskStore, records: Sequence[Record], root: str) -> AsyncIterator[Imprint]:
    """Raises if the change of any of them is not known: a part would pass for the whole."""
    writers = [r for r in records if may_have_changed(store, r) and changes.has_snapshots(r)]
    folders = [changes.kept_snapshots(store, record.report) for record in writers]
    with passing_trees(await changes.repository_of(root), *folders) as trees:
        imprint = Imprint(trees=trees)
        for record, folder in zip(reversed(writers), reversed(folders), strict=True):
            delta, own = await _change_of(record, folder, imprint)
            imprint.files[record.report.id] = [change.path for change in own]
            for change in own:
                imprint.steps.setdefault(change.path, []).insert(0, change)
            if delta:
                imprint.unexplained.update({*delta.unexplained} & {change.path for change in own})
                imprint.modes.update(delta.modes)
            imprint.notices.extend(changes.so_far(record.report, delta))
        yield imprint


async def peel(
    trees: Trees, entry: Entry | None, steps: Sequence[Change]
) -> tuple[Entry | None, Sequence[Change]]:
    """That version of a file without the steps, newest first, and with the lines of everyone else.

    Also returns the steps that are still in it, because someone changed the same lines afterwards.
    """
    while steps:
        first = len(steps) - 1  # Of the last steps that nobody came between.
        while first and steps[first - 1].new == steps[first].old:
            first -= 1
        old, new, befores = steps[first].old, steps[-1].new, [step.old for step in steps]
        if entry == new:
            entry = old
        elif entry in befores:  # They were taken back by hand.
            first = befores.index(entry)
        elif old != new:
            if not (entry and old and new and (merged := await merge_file(trees, entry, new, old))):
                break
            entry = merged
        steps = steps[:first]
    return entry, steps


async def _change_of(record: Record, snapshots: Path, later: Imprint) -> tuple[Delta | None, list[Change]]:
    report, trees = record.report, later.trees
    if (start := changes.unrecorded_since(record)) is None:
        assert record.delta
        return record.delta, await trees.changes(record.delta.before, record.delta.after)
    root = report.worktree if report.worktree and Path(report.worktree).is_dir() else report.project
    there = Trees(await changes.repository_of(root), trees.objects)
    delta = await recover(there, snapshots, start, is_running=report.status == "running")
    found = await trees.changes(delta.before, delta.after) if delta else []
    own = [change for change in found if change.path not in later.steps]
    # The tree no longer shows how it left a file that a later task changed. That task's snapshot does.
    notes = Journal(snapshots).read()
    doubtful = {*(delta.unexplained if delta else ())}
    if edited := sorted(notes.edits.keys() & later.steps.keys()):
        before = await trees.entries(start.tree)
        left = (Change(path=path, old=before.get(path), new=later.steps[path][0].old) for path in edited)
        own += (change for change in left if change.old != change.new)
        doubtful.update(edited)
        later.modes.update(notes.modes)
    doubtful &= {change.path for change in own}
    later.unexplained.update(doubtful)
    if not changes.is_open(report):
        message = f"Task {report.id} did not record its change, which is worked out from its first snapshot."
        yours = f" Some of it may be yours: {listing(sorted(doubtful))}." * bool(doubtful)
        later.notices.append(Reason(code="interrupted", message=message + yours))
    return delta, own

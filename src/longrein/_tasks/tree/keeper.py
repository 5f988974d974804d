"""Storing a task's change for `diff` and `undo`, and whatever of the user's it came across."""

import contextlib
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from longrein._core.errors import LongreinError
from longrein._core.text import listing, one_line
from longrein._git.staged_files import unusual_modes
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.tree.journal import Journal
from longrein._tasks.tree.recovery import passing_trees, recover
from longrein._tasks.tree.tracker import Meanwhile, Tracker


async def keep_change(tracker: Tracker, launch: Launch, recorder: Recorder, *, goes_on: bool) -> None:
    """The snapshots go last, once the record can do without them. A task that goes on keeps them all."""
    *earlier, delta = deltas = await tracker.deltas()
    packs = await tracker.trees.pack_sides((each.before, each.after) for each in deltas if each)
    if delta:
        head = await launch.source.ask("rev-parse", "--verify", "--quiet", "HEAD")
        delta = replace(delta, head=head, head_before=recorder.start.head if recorder.start else None)
        if launch.worktree:  # Once applied, it is undone in the user's tree.
            delta = replace(delta, modes=unusual_modes(launch.root, tracker.touched))
    start = recorder.start
    recorder.delta, recorder.earlier_deltas = delta, tuple(earlier)
    if goes_on:
        recorder.save()
        return
    # A queued task may be cut off between its end and its report.
    recorder.start = (
        replace(start, tree=delta.before) if start and delta and launch.request.durability else None
    )
    try:
        recorder.save()
    except LongreinError:
        recorder.start = start
        raise
    if recorder.start is None:
        Journal(tracker.trees.objects).delete()
    tracker.trees.drop_all_but(packs)


async def name_change_anyway(
    failure: Exception, tracker: Tracker, reported: Collection[str], recorder: Recorder
) -> LongreinError:
    """For a change that could not be stored. Returns the task's error."""
    assert recorder.start
    paths = {*recorder.report.changed_files, *(path for path in reported if not path.startswith("/"))}
    snapshots = tracker.trees.objects
    with (
        contextlib.suppress(LongreinError, OSError),
        passing_trees(tracker.trees.repository, snapshots) as trees,
    ):
        if delta := await recover(trees, snapshots, recorder.start):
            paths = {change.path for change in await trees.changes(delta.before, delta.after)}
    recorder.update(changed_files=tuple(sorted(paths)))
    said = failure.cause if isinstance(failure, LongreinError) else str(failure)
    return LongreinError(
        f"Cannot record what the task changed: {one_line(said, 300).rstrip('.')}.",
        "Free some space if the disk is full. `longrein tasks diff` and `undo` work from its first snapshot.",
        code="state",
    )


def tell_of(meanwhile: Meanwhile, launch: Launch, recorder: Recorder) -> None:
    if meanwhile.saved:
        message = f"{listing(meanwhile.saved)} changed during the turn, and not by the agent."
        recorder.notice("edited-meanwhile", f"{message} It counts like an edit from before the task.")
    if meanwhile.redone and not launch.worktree:
        command = f"longrein tasks diff {launch.id} --attempt {max(len(recorder.report.attempts) - 1, 1)}"
        message = f"{listing(meanwhile.redone)} had been changed by a command or by you, and changed again."
        recorder.notice("edited-meanwhile", f"{message} `{command}` has the earlier version.")
    for path, content in meanwhile.overwritten:
        place = put_aside(launch, Path(path).name, content)
        message = f"The agent replaced lines that you or a command had just saved in {path}."
        recorder.notice("set-aside", f"{message} That version is now {place}.")


def put_aside(launch: Launch, name: str, content: bytes) -> Path:
    (aside := launch.state.folder / "set-aside").mkdir(exist_ok=True)
    (place := Path(tempfile.mkdtemp(dir=aside), name)).write_bytes(content)
    return place

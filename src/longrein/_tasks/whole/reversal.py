"""Undoing a whole session: all or nothing, also where a part of it is in a worktree."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longrein._core.concurrency import uninterrupted
from longrein._core.disk import locks
from longrein._core.errors import LongreinError
from longrein._core.text import listing
from longrein._git.repository import existing_folder
from longrein._git.trees import Change
from longrein._tasks.store.database import after_a_change
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree import changes
from longrein._tasks.tree.changes import Include, Undone
from longrein._tasks.whole.members import members_of
from longrein._tasks.whole.steps import Imprint, imprint_of, may_have_changed, peel
from longrein._tasks.worktrees.checkouts import Worktree, Worktrees


@dataclass(frozen=True, kw_only=True)
class _Reversal:
    """For one working tree."""

    imprint: Imprint
    going: Sequence[Change]
    """From each file as it will be, to the file as it is now."""
    tangled: frozenset[str]
    """The files in which someone else changed the same lines."""


async def undo_session(store: TaskStore, record: Record, *, include: Include) -> Undone:
    members, worktrees = members_of(store, record), Worktrees(store.state)
    for each in members.records:
        changes.refuse_if_open(each.report)
    writers = [r for r in members.standing if may_have_changed(store, r) and changes.has_snapshots(r)]
    if not writers:
        return changes.NOTHING_UNDONE
    if not (places := _by_place(writers, worktrees)):
        raise changes.was_discarded(writers[-1].report)
    async with contextlib.AsyncExitStack() as stack:
        reversals = []
        for worktree, records in places.items():
            root = str(worktree.path) if worktree else record.report.project
            await stack.enter_async_context(
                locks.idle_working_tree(existing_folder(root), store.state.folder)
            )
            reversals.append(await _plan(await stack.enter_async_context(imprint_of(store, records, root))))
        kept = await _kept(reversals, include)
        reversals = [replace(r, going=[c for c in r.going if c.path not in kept]) for r in reversals]
        for reversal in reversals:  # Asking takes time.
            trees, going = reversal.imprint.trees, reversal.going
            now = await changes.entries_now(trees, [change.path for change in going])
            changes.check_untouched(going, going, now, trees.repository.root)
        await uninterrupted(_carry_out(reversals, places, store))
    going = [*{change.path: change for r in reversals for change in r.going}.values()]
    elsewhere = next((str(worktree.path) for worktree in places if worktree), None)
    return replace(changes.undone_by(going, kept), worktree=elsewhere)


def _by_place(records: Sequence[Record], worktrees: Worktrees) -> dict[Worktree | None, list[Record]]:
    """None is the user's own tree, and comes first. What was discarded is nowhere."""
    places: dict[Worktree | None, list[Record]] = {None: []}
    for record in records:
        if record.report.applied or not record.report.branch:
            places[None].append(record)
        elif worktree := worktrees.find(record.report.branch):
            places.setdefault(worktree, []).append(record)
    return {place: there for place, there in places.items() if there}


async def _plan(imprint: Imprint) -> _Reversal:
    now, going, tangled = await changes.entries_now(imprint.trees, imprint.steps), [], set()
    for path, steps in sorted(imprint.steps.items()):
        old, left = await peel(imprint.trees, now.get(path), steps)
        if left:
            tangled.add(path)
            old = steps[0].old
        if left or old != now.get(path):
            going.append(Change(path=path, old=old, new=now.get(path)))
    return _Reversal(imprint=imprint, going=going, tangled=frozenset(tangled))


async def _kept(reversals: Sequence[_Reversal], include: Include) -> list[str]:
    """Raises for a file that has to go back and cannot. No question is asked before that is known."""
    going = {change.path: change for reversal in reversals for change in reversal.going}
    kept = {path for path, change in going.items() if changes.is_submodule(change)}
    unexplained = {path for reversal in reversals for path in reversal.imprint.unexplained}
    tangled = {path for reversal in reversals for path in reversal.tangled}
    _refuse(tangled - unexplained - kept)
    asked = sorted((going.keys() & unexplained) - kept)
    kept.update([path for path in asked if not await include(going[path], asked)])
    _refuse(tangled - kept)
    return sorted(kept)


def _refuse(tangled: set[str]) -> None:
    if tangled:
        raise LongreinError(
            f"Nothing was undone: in {listing(sorted(tangled))}, someone else changed the agent's lines "
            "or those next to them.",
            "Use `longrein tasks diff --whole` to take the change out by hand.",
            code="conflict",
        )


async def _carry_out(
    reversals: Sequence[_Reversal], places: dict[Worktree | None, list[Record]], store: TaskStore
) -> None:
    for number, reversal in enumerate(reversals):
        try:
            await changes.put_back(reversal.imprint.trees, reversal.going, reversal.imprint.modes)
        except LongreinError:
            for begun in reversals[: number + 1]:
                with contextlib.suppress(LongreinError):
                    forward = [replace(change, old=change.new, new=change.old) for change in begun.going]
                    await changes.put_back(begun.imprint.trees, forward, begun.imprint.modes)
            raise
    worktrees = Worktrees(store.state)
    with after_a_change("The files were restored"):
        for worktree in filter(None, places):
            await worktrees.save(worktree, f"Undo the session of task {places[worktree][-1].report.id}")
        for record in places.get(None, ()):
            if applied := worktrees.find(record.report.branch):  # It can be applied again, and must be kept.
                worktrees.mark_applied(applied, applied.start)
        with store.state.transaction("IMMEDIATE"):
            for record in (record for records in places.values() for record in records):
                store.save(replace(record, report=replace(record.report, undone=True)))

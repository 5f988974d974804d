"""One patch for a session, without what the user changed between its tasks."""

from collections.abc import Sequence
from itertools import zip_longest

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._git.trees import Change, Trees
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree.changes import Patch
from longrein._tasks.whole.members import members_of
from longrein._tasks.whole.steps import Imprint, imprint_of, peel


async def patch_of_session(store: TaskStore, record: Record) -> Patch:
    async with imprint_of(store, members_of(store, record).standing, record.report.project) as imprint:
        trees, parts = imprint.trees, await net_changes(imprint)
        empty, data = await trees.repository.text("mktree", stdin=b""), b""
        for layer in zip_longest(*parts.values()):
            before = await trees.graft(empty, {c.path: c.old for c in layer if c and c.old})
            after = await trees.graft(empty, {c.path: c.new for c in layer if c and c.new})
            data += await trees.patch(before, after)
    notices = [*imprint.notices]
    if split := [path for path, changes in parts.items() if len(changes) > 1]:
        message = (
            f"Between two tasks, someone else changed the agent's lines in {listing(split)}, or those "
            "next to them. The patch has the agent's work there in parts, so `git apply` may not take it."
        )
        notices.append(Reason(code="edited-meanwhile", message=message))
    return Patch(data=data, notices=tuple(notices))


async def net_changes(imprint: Imprint) -> dict[str, list[Change]]:
    """One for each file that differs in the end. Several, oldest first, where no one change says it."""
    found = {path: await _joined(imprint.trees, steps) for path, steps in sorted(imprint.steps.items())}
    return {path: changes for path, changes in found.items() if changes}


async def _joined(trees: Trees, steps: Sequence[Change]) -> list[Change]:
    parts = []
    while steps:
        last = steps[-1]
        old, steps = await peel(trees, last.new, steps)
        parts.append(Change(path=last.path, old=old, new=last.new))
    return [part for part in reversed(parts) if part.old != part.new]

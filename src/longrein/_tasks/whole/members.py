"""Which tasks make up a session, and which of them still count."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longrein._core.errors import UsageError
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.worktrees.checkouts import Worktrees

_LINKS = (
    "SELECT id, session_id, revision, json_extract(record, '$.took_over') AS took_over, "
    "json_extract(record, '$.continues') AS continues FROM tasks WHERE project = ? ORDER BY number"
)


@dataclass(frozen=True, kw_only=True)
class Members:
    records: Sequence[Record]
    """Oldest first."""
    revisions: Mapping[str, int]
    """Of two tasks, that with the higher one was saved later."""
    abandoned: frozenset[str]
    """The branches that were discarded, after which the session went on elsewhere."""

    @property
    def standing(self) -> list[Record]:
        """Those whose work was not given up."""
        return [r for r in self.records if not (r.report.undone or self.was_abandoned(r))]

    def was_abandoned(self, record: Record) -> bool:
        return record.report.branch in self.abandoned and not record.report.applied


def members_of(store: TaskStore, record: Record) -> Members:
    """In its project, before it and after it, whichever agents took the conversation over."""
    report = record.report
    if report.session_id and store.find(report.id) is None:
        cause = f"Task {report.id} ran on a worker, which has the records of its session."
        raise UsageError(cause, "Ask there, or for this task alone.")
    rows = store.state.execute(_LINKS, os.fsencode(report.project))
    neighbours = defaultdict[str, set[str]](set)
    for row in rows:
        # A fallback, and a session that was lost, go on under another id. `continues` leads across.
        sessions = (f"session {row[name]}" for name in ("session_id", "took_over") if row[name])
        for other in filter(None, (*sessions, row["continues"])):
            neighbours[row["id"]].add(other)
            neighbours[other].add(row["id"])
    reached, edge = set[str](), {report.id}
    while edge:
        reached |= edge
        edge = {other for name in edge for other in neighbours[name]} - reached
    revisions = {row["id"]: row["revision"] for row in rows if row["id"] in reached}
    found = (record if task_id == report.id else store.find(task_id) for task_id in revisions)
    records = [each for each in found if each] or [record]
    earlier = {each.report.branch for each in records} - {records[-1].report.branch}
    abandoned = frozenset(branch for branch in earlier if branch and not Worktrees(store.state).find(branch))
    return Members(records=records, revisions=revisions, abandoned=abandoned)

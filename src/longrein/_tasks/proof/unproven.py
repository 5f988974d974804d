"""Work that earlier tasks of a session left without a pass. The next task answers for it too."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein._git import branches
from longrein._git.repository import open_repository
from longrein._git.trees import Entry, Trees, compare, entries_of
from longrein._tasks.model.report import Report
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree.recovery import recover
from longrein.verify._internal import breaks_something


@dataclass(frozen=True, kw_only=True)
class Unproven:
    last: Report
    """The newest of those tasks."""
    old: dict[str, Entry | None]
    """Each file that they changed, as it was before."""
    ignored: Sequence[str]
    """The files that they wrote and that git ignores."""

    @property
    def files(self) -> list[str]:
        return sorted({*self.old, *self.ignored})

    @property
    def is_known_bad(self) -> bool:
        """Any other verdict may have come from the machine, as with a missing tool, and can change."""
        is_bad = self.last.verdict == "failed" or self.had_reason("tests-weakened")
        return is_bad and not self.had_reason("missing-tool")

    @property
    def needs_attention(self) -> bool:
        """Not if the project merely has no tests, or failed before."""
        verification = self.last.verification
        return verification is None or breaks_something(verification) or self.had_reason("tests-weakened")

    def had_reason(self, code: str) -> bool:
        reasons = self.last.verification.reasons if self.last.verification else ()
        return any(reason.code == code for reason in reasons)


def bears_on_the_verdict(report: Report) -> bool:
    """A task that only answered a question does not."""
    was_cut_short = report.status == "running" or (
        report.error and report.error.code in ("interrupted", "state")
    )
    return bool(report.changed_files or was_cut_short or report.verdict not in (None, "skipped"))


async def left_unproven(
    store: TaskStore, task_id: str | None, trees: Trees, now: str, head: str | None
) -> Unproven | None:
    """By that task and those that it continues, less what was taken back, or committed by `head`."""
    if not (records := list(_since_the_last_pass(store, task_id))):
        return None
    entries, root = await trees.entries(now), trees.repository.root
    old: dict[str, Entry | None] = {}
    accepted = None
    for record in records:  # Newest first, so the oldest version of a file is the one that stays.
        before, after = _heads_of(record)
        # A commit accepts work only if it was made between tasks: during one, it may be the agent's.
        accepted, head = accepted or (head if head != after else None), before
        old |= await _uncommitted_changes(store, record, trees, entries, accepted)
    checked = [path for r in records if (v := r.report.verification) for path in v.changed_files]
    unproven = Unproven(
        last=records[0].report,
        old={path: entry for path, entry in old.items() if entry != entries.get(path)},
        ignored=[path for path in checked if path not in entries and os.path.lexists(root / path)],
    )
    has_no_snapshots = records[0].was_killed and not (records[0].start or records[0].delta)
    return unproven if unproven.files or has_no_snapshots else None


def _heads_of(record: Record) -> tuple[str | None, str | None]:
    """At its start and at its end."""
    if record.delta and not record.unfinished_from:
        return record.delta.head_before or record.delta.head, record.delta.head
    return (head := record.start.head if record.start else None), head


def _since_the_last_pass(store: TaskStore, task_id: str | None) -> Iterator[Record]:
    while record := store.find(task_id) if task_id else None:
        report, task_id = record.report, record.continues
        if report.undone or not bears_on_the_verdict(report):
            continue
        if report.verdict == "passed":
            return
        if report.verdict != "skipped":
            yield record


async def _uncommitted_changes(
    store: TaskStore, record: Record, trees: Trees, now: Mapping[str, Entry], head: str | None
) -> dict[str, Entry | None]:
    snapshots = store.snapshots_of(record.report.id)
    if not snapshots.is_dir():
        return {}
    trees.take_in(snapshots)
    start = record.unfinished_from
    if (delta := await recover(trees, snapshots, start) if start else record.delta) is None:
        return {}
    committed, old = await _committed_since(record.report, delta.head_before or delta.head, head), {}
    for change in await trees.changes(delta.before, delta.after):
        path = change.path
        if path not in committed:
            old[path] = change.old
        elif committed[path] not in (change.new, now.get(path)):  # Other work, as a pull brings.
            old[path] = change.old if record.report.branch else committed[path]
    return old


async def _committed_since(report: Report, then: str | None, head: str | None) -> dict[str, Entry | None]:
    """In the user's own checkout: a commit is how they accept work that did not pass."""
    project = open_repository(Path(report.project)) if report.applied or not report.branch else None
    if project is None or head is None or head == then:
        return {}
    if then is None:
        return {**await entries_of(project, head)}
    if await branches.tip(project, f"{then}^{{commit}}") is None:
        return {}
    return {change.path: change.new for change in await compare(project, then, head)}

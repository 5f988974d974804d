"""One report for all the tasks of a session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from longrein._core.errors import LongreinError
from longrein._core.values import Reason, Usage
from longrein._git.repository import GitError, open_repository
from longrein._git.trees import compare
from longrein._tasks.model.report import Report
from longrein._tasks.proof.unproven import bears_on_the_verdict
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree.changes import is_open, unrecorded_since
from longrein._tasks.views.phrases import outcome_of
from longrein._tasks.whole.members import Members, members_of
from longrein._tasks.whole.patchwork import net_changes
from longrein._tasks.whole.steps import imprint_of, may_have_changed
from longrein._tasks.whole.verdicts import Contribution, judge
from longrein.agents import Access


@dataclass(frozen=True, kw_only=True)
class Whole:
    report: Report
    """It has no attempts, since no one verification is the evidence for it."""
    tasks: Sequence[Report]
    """Oldest first."""
    discarded: frozenset[str]
    """The ids of those whose worktree was given up before the session went on."""

    @property
    def shown(self) -> list[Report]:
        """Most turns in the user's own agent only answer."""
        return [task for task in self.tasks if bears_on_the_verdict(task) or task.status != "completed"]

    def fate_of(self, task: Report) -> str:
        return "undone" if task.undone else "discarded" if task.id in self.discarded else ""


async def account_of(store: TaskStore, record: Record) -> Whole:
    members = members_of(store, record)
    reports, standing = [each.report for each in members.records], members.standing
    files, net, notices = await _files(store, standing, record.report.project)
    bearing = [await _contribution(store, members, each, files, net) for each in standing]
    verdict, grade, reasons = judge([each for each in bearing if each])
    last, going_on = reports[-1], next(filter(is_open, reports), None)
    on_branches = [r.report for r in standing if r.report.branch and r.report.changed_files]
    seconds = [report.seconds for report in reports]
    report = replace(
        last,
        status=going_on.status if going_on else "completed",
        error=None,
        verdict=None if going_on else verdict,
        grade=None if going_on else grade,
        changed_files=tuple(sorted(net)),
        attempts=(),
        candidates=(),
        usage=total_usage(reports),
        notices=(*notices, *(() if going_on else reasons)),
        refused=tuple(dict.fromkeys(each for report in reports for each in report.refused)),
        recalled=tuple(dict.fromkeys(each for report in reports for each in report.recalled)),
        prompt=reports[0].prompt,
        access=max((report.access for report in reports), key=get_args(Access).index),
        billing=last.billing if len({report.billing for report in reports}) == 1 else None,
        started_at=reports[0].started_at,
        seconds=None if None in seconds else round(sum(filter(None, seconds)), 3),
        undone=not net and not any(files.values()) and any(report.undone for report in reports),
        applied=bool(on_branches) and all(report.applied for report in on_branches),
    )
    discarded = frozenset(each.report.id for each in members.records if members.was_abandoned(each))
    return Whole(report=report, tasks=reports, discarded=discarded)


def total_usage(reports: Sequence[Report]) -> Usage:
    """Undone tasks were paid for too. A sum with an unknown part is unknown."""
    if any(report.seconds is None and report.status != "cancelled" for report in reports):
        return Usage()  # One is running or was killed, and its record lacks what it spent last.
    spent = [report.usage for report in reports if report.attempts or report.usage != Usage()]
    names = ("input_tokens", "output_tokens", "cost_usd")
    unknown = {name: None for name in names if any(getattr(usage, name) is None for usage in spent)}
    return replace(sum(spent, Usage()), **unknown)


async def _files(
    store: TaskStore, records: Sequence[Record], project: str
) -> tuple[dict[str, list[str]], set[str], list[Reason]]:
    """Those of each task for which they are known, and those that differ in the end."""
    try:
        async with imprint_of(store, records, project) as imprint:
            return imprint.files, {*await net_changes(imprint)}, imprint.notices
    except LongreinError as error:
        known = {r.report.id: [*r.report.changed_files] for r in records if not unrecorded_since(r)}
        named = {path for record in records for path in record.report.changed_files}
        message = f"{error.cause} So the files are those that any task named, even if they were changed back."
        return known, named, [Reason(code="unseen", message=message)] * bool(named)


async def _contribution(
    store: TaskStore, members: Members, record: Record, files: Mapping[str, list[str]], net: set[str]
) -> Contribution | None:
    report, own = record.report, files.get(record.report.id)
    checked = report.verification.changed_files if report.verification else ()
    if report.verdict == "skipped":
        return None
    if report.verdict is None and (own == [] or not may_have_changed(store, record)):
        return None
    if outcome_of(report) != "passed":
        is_known = own is not None or not may_have_changed(store, record)
        changed_back = {path for paths in files.values() for path in paths} - net
        return Contribution(
            report=report, files=frozenset({*(own or ()), *checked} - changed_back) if is_known else None
        )
    earlier = members.records[: [each.report.id for each in members.records].index(report.id)]
    lost = [r.report.id for r in earlier if r.report.undone and await _was_in_place(r, record, members)]
    spec = None if report.grade else store.spec(report.id)
    return Contribution(
        report=report, files=frozenset(own or checked), lost=lost, may_lack_proof=not (spec and spec.proof)
    )


async def _was_in_place(undone: Record, later: Record, members: Members) -> bool:
    """Whether its work was still there when the later task was tested."""
    if undone.commit and later.commit and undone.report.branch == later.report.branch:
        # `apply` saves their records again, so the branch has to tell. It keeps what is undone after `apply`.
        if undone.report.applied or (repository := open_repository(Path(later.report.project))) is None:
            return True
        try:
            since = {change.path for change in await compare(repository, undone.commit, later.commit)}
        except GitError:
            return True
        return since.isdisjoint(undone.report.changed_files)
    return members.revisions[undone.report.id] > members.revisions[later.report.id]

"""The list of tasks. Its cost does not grow with their number, unless it is searched."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from longrein._core.secrets.mask import Mask
from longrein._core.text import one_line
from longrein._tasks.model.report import OPEN, Report
from longrein._tasks.overview.phases import phase_after, spent_in
from longrein._tasks.store.log import read_log
from longrein._tasks.store.queue import TaskQueue, as_the_queue_has_it
from longrein._tasks.store.records import TaskStore
from longrein._tasks.views.phrases import describe_span, in_cents, outcome_in_full, outcome_of
from longrein._tasks.worktrees.checkouts import Worktrees

Need = Literal["answer", "plan", "review"]
OUTCOMES = ("running", "queued", "passed", "failed", "unverified", "error", "cancelled")

_OF_THE_QUEUE_SEARCHED = 2000
_PLAN_WAITS = 86400
_MOST_TO_REVIEW = 30
_QUIET_AFTER = 60


@dataclass(frozen=True, kw_only=True)
class Sieve:
    words: str = ""
    project: str = ""
    agent: str = ""
    outcome: str = ""

    def passes(self, report: Report) -> bool:
        return (
            all(word in f"{report.id} {report.prompt}".lower() for word in self.words.lower().split())
            and (not self.project or Path(report.project).is_relative_to(self.project))
            and self.agent in ("", report.agent)
            and self.outcome in ("", outcome_of(report))
        )


@dataclass(frozen=True, kw_only=True)
class TaskRow:
    id: str
    title: str
    project: str
    agent: str
    outcome: str
    state: str
    """Its phase while it is open, and then its verdict with the grade."""
    age: str
    cost: str
    started_at: str
    need: Need | None = None
    quiet: str = ""
    """For how long a running task has logged nothing, if that is long."""

    @property
    def is_open(self) -> bool:
        return self.outcome in OPEN


@dataclass(frozen=True, kw_only=True)
class Prospects:
    """What can become of a task."""

    need: Need | None
    later: str | None
    """The last task of its session, if that is another."""
    has_worktree: bool


def prospects_of(store: TaskStore, report: Report) -> Prospects:
    last = (
        [each.report.id for each in store.of_session(report.session_id, limit=1)] if report.session_id else []
    )
    return Prospects(
        need=needs_of(store).get(report.id, (report, None))[1],
        later=next((name for name in last if name != report.id), None),
        has_worktree=Worktrees(store.state).find(report.branch) is not None,
    )


async def rows_of(
    store: TaskStore, queue: TaskQueue | None, reports: Sequence[Report], secrets: Sequence[str] = ()
) -> list[TaskRow]:
    asking = {asked.job for asked in await queue.asks.all() if asked.answer is None} if queue else set()
    return [await _row(store, queue, report, secrets, is_asking=report.id in asking) for report in reports]


async def listed(
    store: TaskStore, queue: TaskQueue | None, sieve: Sieve, limit: int, secrets: Sequence[str]
) -> list[TaskRow]:
    """What needs the user, then what is open, and then the newest `limit` of the rest."""
    needs = needs_of(store)
    here = [
        *_newest(store, sieve, limit),
        *(r.report for r in store.running_now()),
        *(r for r, _ in needs.values()),
    ]
    found = {report.id: report for report in here}
    if queue:
        queued = await queue.jobs.reports("", limit if sieve == Sieve() else _OF_THE_QUEUE_SEARCHED)
        waiting = {job.id for job in await queue.jobs.untold() if job.is_open} - {each.id for each in queued}
        queued += [report for name in waiting for report in await queue.jobs.reports(name, 1)]
        for report in queued:
            if report.id not in found and sieve.passes(report) and (record := store.find(report.id)):
                found[report.id] = record.report
            found[report.id] = as_the_queue_has_it(found[report.id], report) if report.id in found else report
    newest = sorted(filter(sieve.passes, found.values()), key=lambda report: report.started_at, reverse=True)
    urgent = [report for report in newest if report.id in needs or report.status in OPEN]
    rest = [report for report in newest if not (report.id in needs or report.status in OPEN)]
    rows = await rows_of(store, queue, [*urgent, *rest[:limit]], secrets)
    rows = [
        replace(row, need=needs[row.id][1]) if row.id in needs and not row.is_open else row for row in rows
    ]
    return sorted(rows, key=lambda row: (row.need != "answer", row.need is None, not row.is_open))


def _newest(store: TaskStore, sieve: Sieve, limit: int) -> list[Report]:
    """SQL only narrows them down. It knows neither of a killed task, nor of case beyond ASCII."""
    conditions: dict[str, object] = {}
    if word := max((word for word in sieve.words.lower().split() if word.isascii()), key=len, default=""):
        conditions["instr(lower(id || ' ' || json_extract(record, '$.report.prompt')), ?)"] = word
    conditions |= {"project = ?": os.fsencode(sieve.project)} if sieve.project else {}
    conditions |= {"agent = ?": sieve.agent} if sieve.agent else {}
    if sieve.outcome:
        status, verdict = (f"json_extract(record, '$.report.{name}')" for name in ("status", "verdict"))
        conditions[f"({status} = 'running' OR ? IN ({status}, {verdict}))"] = sieve.outcome
    reading = limit
    while True:
        read = [record.report for record in store.where(conditions, limit=reading)]
        if len(found := [*filter(sieve.passes, read)]) >= limit or len(read) < reading:
            return found
        reading *= 10


def needs_of(store: TaskStore) -> dict[str, tuple[Report, Need]]:
    needs: dict[str, tuple[Report, Need]] = {}
    for plan in store.last_plans():
        report = plan.report
        is_last = report.session_id and store.of_session(report.session_id, limit=1)[0].report.id == report.id
        if is_last and report.status == "completed" and not plan.discarded and _age(report) < _PLAN_WAITS:
            needs[report.id] = report, "plan"
    for worktree in Worktrees(store.state).last_used(_MOST_TO_REVIEW):
        tasks = store.on_branch(worktree.branch)
        last = next((task for task in tasks if task.report.changed_files and not task.report.undone), None)
        has_lost = last and any(each.id == last.report.id and not each.won for each in last.report.candidates)
        if last and not (last.report.applied or has_lost or worktree.notes.published == tasks[0].commit):
            needs[last.report.id] = last.report, "review"
    losers = {each.id for report, _ in needs.values() for each in report.candidates if each.id != report.id}
    return {name: need for name, need in needs.items() if name not in losers}


async def _row(
    store: TaskStore, queue: TaskQueue | None, report: Report, secrets: Sequence[str], *, is_asking: bool
) -> TaskRow:
    state, usage, quiet = outcome_in_full(report), report.usage, ""
    if report.status == "running":
        events = (await queue.jobs.events(report.id, -1) if queue else []) or read_log(
            store.state, report.id, -1
        )
        state, usage = "asking" if is_asking else phase_after(events), spent_in(events)
        if events and (silence := time.time() - events[-1].at) >= _QUIET_AFTER:
            quiet = describe_span(silence)
    elif report.undone:
        state = "undone"
    elif report.is_plan and report.status == "completed":
        state = "planned"
    return TaskRow(
        id=report.id,
        title=one_line(
            Mask(about=(start := report.prompt[:2000]), secrets=secrets)
            .over(start)
            .strip()
            .partition("\n")[0],
            160,
        ),
        project=Path(report.project).name,
        agent=report.agent or "",
        outcome=outcome_of(report) if state not in ("undone", "planned") else state,
        state=state,
        age=describe_span(_age(report)),
        cost=in_cents(usage.cost_usd),
        started_at=report.started_at,
        need="answer" if is_asking else None,
        quiet=quiet,
    )


def _age(report: Report) -> float:
    return time.time() - datetime.fromisoformat(report.started_at).timestamp()

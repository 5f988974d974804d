"""One task given to several agents at once, each in a worktree of its own."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.concurrency import abandon, call, first_of, together
from longrein._core.errors import LongreinError
from longrein._core.values import Event, Reason
from longrein._tasks.loop.launch import Launch, check_agents, launched
from longrein._tasks.loop.stages import run_task
from longrein._tasks.model.events import CandidateEvent, Emit, TaskCompleted
from longrein._tasks.model.report import Candidate, Report
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.model.steering import Steering
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tree import changes
from longrein._tasks.worktrees import handoff
from longrein.agents import ApprovalRequested, QuestionAsked
from longrein.agents._internal import Approval

_RANKS = {"passed": 0, "skipped": 1, "unverified": 2, "failed": 3}


async def run_race(request: TaskRequest, state: Path, emit: Emit) -> Report:
    """The report is the winner's, or else that of the best of the rest."""
    check_agents(request, state)
    one_person = asyncio.Lock()
    entries = [_entry(request, place, one_person) for place in range(len(request.spec.agents))]
    async with contextlib.AsyncExitStack() as stack:
        launches = await together(stack.enter_async_context(launched(entry, state)) for entry in entries)
        return await _race(launches, emit)


async def _race(launches: Sequence[Launch], emit: Emit) -> Report:
    running = [asyncio.create_task(_run(launch, emit)) for launch in launches]
    wait_all, finished, interrupted = launches[0].spec.wait_all, list[Report](), False
    try:
        while (left := [task for task in running if not task.done()]) and (
            wait_all or not any(map(_wins, finished))
        ):
            await first_of(*left)
            finished = [task.result() for task in running if task.done()]
    except asyncio.CancelledError:
        interrupted = True
    finally:
        with contextlib.suppress(asyncio.CancelledError):
            await abandon(*running)
    store, reports = TaskStore(launches[0].state), [task.result() for task in running if not task.cancelled()]
    sizes = {report.id: await _size(store, report) for report in reports}

    def standing(report: Report) -> tuple[object, ...]:
        late = report not in finished
        return (
            not _wins(report),
            not report.changed_files,
            late,
            _RANKS.get(report.verdict or "", 4),
            report.grade != "checked",
            sum(sizes[report.id]),
        )

    best = min(reports, key=standing)
    candidates = tuple(
        _candidate(report, sizes[report.id], won=report is best and _wins(best)) for report in reports
    )
    best = replace(best, candidates=candidates)
    if interrupted and not _wins(best):
        best = replace(best, status="cancelled")
    elif not best.changed_files and best.status == "completed":
        best = replace(
            best, status="error", error=Reason(code="no-winner", message="No agent changed anything.")
        )
    for report in reports:
        if report.id != best.id and not report.changed_files:
            with contextlib.suppress(LongreinError, OSError):  # It is litter, unless the user edited it.
                await handoff.discard(store, store.get(report.id))
    store.save(replace(store.get(best.id), report=best), as_newest=True)
    emit(TaskCompleted(report=best))
    return best


def _entry(race: TaskRequest, place: int, one_person: asyncio.Lock) -> TaskRequest:
    """The person is asked one thing at a time, and is told who asks."""
    agent = race.spec.agents[place]

    async def approve(request: ApprovalRequested) -> Approval:
        async with one_person:
            named = replace(request, detail=f"Asked by {agent}. {request.detail}".strip())
            return await call(race.approve, named) if race.approve else False

    async def answer(asked: QuestionAsked) -> str | None:
        async with one_person:
            named = replace(asked, question=f"{agent}: {asked.question}")
            return await call(race.answer, named) if race.answer else None

    return replace(
        race,
        spec=replace(race.spec, agents=(agent,), worktree=True),
        agent_objects={0: race.agent_objects[place]} if place in race.agent_objects else {},
        approve=race.approve and approve,
        answer=race.answer and answer,
        steering=Steering(),
    )


async def _run(launch: Launch, emit: Emit) -> Report:
    def forward(event: Event) -> None:
        emit(CandidateEvent(id=launch.id, agent=launch.seat.agent.name, event=event))

    try:
        return await run_task(launch, forward)
    finally:
        await launch.close_session()


def _wins(report: Report) -> bool:
    return report.status == "completed" and report.verdict == "passed" and bool(report.changed_files)


async def _size(store: TaskStore, report: Report) -> tuple[int, int]:
    with contextlib.suppress(LongreinError):
        hunks = re.split(
            rb"(?m)^diff --git (?:.*\n)+?(?=@@|diff --git |\Z)",
            await changes.diff(store, store.get(report.id)),
        )
        lines = b"\n" + b"".join(hunks)
        return lines.count(b"\n+"), lines.count(b"\n-")
    return 0, 0


def _candidate(report: Report, size: tuple[int, int], *, won: bool) -> Candidate:
    return Candidate(
        id=report.id,
        agent=str(report.agent),
        won=won,
        status=report.status,
        verdict=report.verdict,
        grade=report.grade,
        changed_files=report.changed_files,
        lines_added=size[0],
        lines_removed=size[1],
        seconds=report.seconds,
        usage=report.usage,
        error=report.error,
        branch=report.branch,
    )

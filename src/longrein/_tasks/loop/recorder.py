"""Keeping a task's report and its log up to date from its events."""

import time
from dataclasses import replace
from typing import Any

from longrein._core.errors import LongreinError
from longrein._core.text import utc_stamp
from longrein._core.values import Event, Reason, Usage, reason_for
from longrein._tasks.loop.launch import Launch
from longrein._tasks.model.events import (
    Emit,
    FallbackStarted,
    MemoryRecalled,
    ReviewCompleted,
    TaskCompleted,
    VerificationCompleted,
)
from longrein._tasks.model.report import Attempt, Report
from longrein._tasks.proof.unproven import bears_on_the_verdict
from longrein._tasks.store.log import LogWriter
from longrein._tasks.store.records import Delta, Lesson, Record, Start, TaskStore
from longrein.agents import ApprovalResolved, Notice, SessionStarted, TurnCompleted


class Recorder:
    def __init__(self, launch: Launch, store: TaskStore, forward: Emit) -> None:
        self._launch = launch
        self._store = store
        self._forward = forward
        self._log = LogWriter(launch.state, launch.id, launch.request.without_secrets)
        self._started = time.monotonic()
        self.spent = Usage()
        """All that the agents told, which the budget is held against. The report's cost is whole or None."""
        self._cost_is_whole = True
        self.delta: Delta | None = None
        self.earlier_deltas: tuple[Delta | None, ...] = ()
        self.lessons: tuple[Lesson, ...] = ()
        self.report = Report(
            id=launch.id,
            agent=launch.seat.agent.name,
            prompt=launch.spec.prompt,
            project=str(launch.root),
            worktree=str(launch.worktree.path) if launch.worktree else None,
            branch=launch.worktree.branch if launch.worktree else None,
            access=launch.seat.options.access,
            is_plan=launch.spec.plan,
            started_at=utc_stamp(),
        )
        self.start: Start | None = None
        self.commit: str | None = None
        self.continues: str | None = None
        self._took_over = launch.taken_over.report.session_id if launch.taken_over else None
        if previous := launch.previous:
            counts = previous.report.id != launch.id and bears_on_the_verdict(previous.report)
            self.continues = previous.report.id if counts else previous.continues
        if launch.request.durability and (earlier := store.find(launch.id)):
            self.start, self.delta, self.continues = earlier.start, earlier.delta, earlier.continues
            self._took_over = earlier.took_over or self._took_over
            self.update(started_at=earlier.report.started_at)
            self.spend(earlier.report.usage)
        elif resumes := launch.request.resumes:  # On another machine.
            self.update(started_at=resumes.report.started_at)
            self.spend(resumes.report.usage)
        if session_id := launch.seat.options.session_id:  # One that is kept open does not start again.
            self._enter(session_id)

    def begin(self) -> None:
        self._store.keep_spec(self._launch.id, self._launch.spec)
        self.save()

    def go_on_from(self, earlier: Report) -> None:
        kept = ("text", "attempts", "verdict", "grade", "refused", "recalled", "model", "billing", "review")
        self.update(**{name: getattr(earlier, name) for name in kept})
        self.update(notices=tuple(dict.fromkeys((*earlier.notices, *self.report.notices))))

    def back_to(self, attempt: int) -> None:
        """Later ones leave the report. What they spent stays."""
        attempts = self.report.attempts[:attempt]
        self.update(attempts=attempts, text=attempts[-1].text, verdict=None, grade=None)

    def emit(self, event: Event) -> None:
        report = self.report
        match event:
            case SessionStarted(session_id=session_id, model=model, billing=billing):
                self._enter(session_id)
                self.update(model=model, billing=billing)
                self.save()
            case Notice(code=code, message=message):
                if (notice := Reason(code=code, message=message)) in report.notices:
                    return
                self.update(notices=(*report.notices, notice))
            case ApprovalResolved(remember=str(rule)):
                self._launch.project.remember(rule)
            case MemoryRecalled(items=items):
                self.update(recalled=(*report.recalled, *items))
            case FallbackStarted(agent=agent):
                self.update(agent=agent, session_id=None, model=None, billing=None, continue_command=None)
            case ReviewCompleted(review=review):
                self.update(review=review)
            case TurnCompleted():
                self.spend(event.usage)
                self.update(
                    text=event.text,
                    attempts=(*report.attempts, Attempt(text=event.text, agent=report.agent)),
                    verdict=None,
                    grade=None,
                    refused=tuple(dict.fromkeys((*report.refused, *event.refused))),
                )
            case VerificationCompleted(verification=verification):
                verified = replace(report.attempts[-1], verification=verification)
                self.update(attempts=(*report.attempts[:-1], verified), verdict=verification.verdict)
                self.update(grade=verification.proof.grade if verification.proof else None)
        self._log.add(event)
        self._forward(event)

    def announce(self, event: Event) -> None:
        """To other tasks, which read the log."""
        self._log.add(event)
        self._log.flush()

    def notice(self, code: str, message: str) -> None:
        self.emit(Notice(code=code, message=message))

    def update(self, **fields: Any) -> None:
        self.report = replace(self.report, **fields)

    def save(self) -> None:
        record = Record(
            report=self.report,
            folder=str(self._launch.seat.options.folder),
            delta=self.delta,
            earlier_deltas=self.earlier_deltas,
            start=self.start,
            commit=self.commit,
            continues=self.continues,
            took_over=self._took_over,
            lessons=self.lessons,
            remembered=self._launch.spec.memory,
        )
        self._store.save(record)

    def finish(self) -> None:
        self.update(seconds=round(time.monotonic() - self._started, 3))
        self._log.add(TaskCompleted(report=self.report))
        self._log.flush()  # First, since whoever follows the log stops at the record's end.
        try:
            self.save()
        except LongreinError as error:  # The report must still come out: files may have changed.
            self.update(status="error", error=self.report.error or reason_for(error))

    def _enter(self, session_id: str) -> None:
        command = self._launch.seat.continue_command(self._launch.spec, session_id)
        self.update(session_id=session_id, continue_command=command)

    def spend(self, usage: Usage) -> None:
        self.spent += usage
        self._cost_is_whole &= usage.cost_usd is not None or not usage.input_tokens
        self.update(usage=self.spent if self._cost_is_whole else replace(self.spent, cost_usd=None))

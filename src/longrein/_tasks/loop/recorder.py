"""Keeping a task's report up to date from its events."""

import time
from dataclasses import replace
from typing import Any

from longrein._core.errors import LongreinError
from longrein._core.values import Event, Reason, Usage, reason_for
from longrein._tasks.loop.launch import Launch
from longrein._tasks.model.events import Emit, FallbackStarted, MemoryRecalled, VerificationCompleted
from longrein._tasks.model.report import Attempt, Report
from longrein._tasks.proof.unproven import bears_on_the_verdict
from longrein._tasks.store.records import Delta, Lesson, Record, Start, TaskStore
from longrein.agents import ApprovalResolved, Notice, SessionStarted, TurnCompleted


class Recorder:
    def __init__(self, launch: Launch, store: TaskStore, forward: Emit) -> None:
        self._launch = launch
        self._store = store
        self._forward = forward
        self._started = time.monotonic()
        self.spent = Usage()
        """All that the agents told, which the budget is held against. The report's cost is whole or None."""
        self._cost_is_whole = True
        self.delta: Delta | None = None
        self.earlier_deltas: tuple[Delta | None, ...] = ()
        self.lessons: tuple[Lesson, ...] = ()
        self.report = Report(
            id=launch.id,
            agent=launch.agent.name,
            prompt=launch.request.prompt,
            project=str(launch.root),
            worktree=str(launch.worktree.path) if launch.worktree else None,
            branch=launch.worktree.branch if launch.worktree else None,
            access=launch.options.access,
            started_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        )
        self.start: Start | None = None
        self.commit: str | None = None
        self.continues: str | None = None
        if previous := launch.previous:
            counts = previous.report.id != launch.id and bears_on_the_verdict(previous.report)
            self.continues = previous.report.id if counts else previous.continues
        if earlier := launch.request.id and store.find(launch.request.id):
            self.start, self.delta, self.continues = earlier.start, earlier.delta, earlier.continues
            self.update(started_at=earlier.report.started_at)
            self._spend(earlier.report.usage)
        if session_id := launch.options.session_id:  # One that is kept open does not start again.
            self.update(session_id=session_id, continue_command=launch.continue_command(session_id))

    def emit(self, event: Event) -> None:
        report = self.report
        match event:
            case SessionStarted(session_id=session_id, model=model, billing=billing):
                command = self._launch.continue_command(session_id)
                self.update(session_id=session_id, model=model, billing=billing, continue_command=command)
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
            case TurnCompleted():
                self._spend(event.usage)
                self.update(
                    text=event.text,
                    attempts=(*report.attempts, Attempt(text=event.text, agent=report.agent)),
                    verdict=None,
                    refused=tuple(dict.fromkeys((*report.refused, *event.refused))),
                )
            case VerificationCompleted(verification=verification):
                verified = replace(report.attempts[-1], verification=verification)
                self.update(attempts=(*report.attempts[:-1], verified), verdict=verification.verdict)
        self._forward(event)

    def notice(self, code: str, message: str, *, once_per_project: bool = False) -> None:
        if not once_per_project or self._launch.project.first_telling(code):
            self.emit(Notice(code=code, message=message))

    def update(self, **fields: Any) -> None:
        self.report = replace(self.report, **fields)

    def save(self) -> None:
        record = Record(
            report=self.report,
            folder=str(self._launch.options.folder),
            delta=self.delta,
            earlier_deltas=self.earlier_deltas,
            start=self.start,
            commit=self.commit,
            continues=self.continues,
            took_over=self._launch.taken_over.report.session_id if self._launch.taken_over else None,
            lessons=self.lessons,
            remembered=self._launch.request.memory,
        )
        self._store.save(record)

    def finish(self) -> None:
        self.update(seconds=round(time.monotonic() - self._started, 3))
        try:
            self.save()
        except LongreinError as error:  # The report must still come out: files may have changed.
            self.update(status="error", error=self.report.error or reason_for(error))

    def _spend(self, usage: Usage) -> None:
        self.spent += usage
        self._cost_is_whole &= usage.cost_usd is not None or not usage.input_tokens
        self.update(usage=self.spent if self._cost_is_whole else replace(self.spent, cost_usd=None))

"""One start of a job, which can be cut off anywhere: the next start goes on from what this one left."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from longrein._core.concurrency import abandon, first_of, settled
from longrein._core.text import from_longrein
from longrein._core.values import Event, Reason
from longrein._service.queue.desk import Desk
from longrein._service.queue.jobs import Job, Standing
from longrein._service.runner.pool import SessionPool
from longrein._service.runner.progress import JobProgress
from longrein._tasks.loop.launch import launched
from longrein._tasks.loop.stages import run_task
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.store.database import State
from longrein._tasks.store.records import TaskStore
from longrein.agents import SessionStarted

_MOST_STARTS = 12
_LONG_SESSION = 50
_TICK = 0.5
_GO_ON = (
    "longrein was interrupted during the task below, so some of it may be done already. "
    "Look at where things stand, and finish it without doing anything twice."
)


class Execution:
    def __init__(
        self,
        job: Job,
        standing: Standing,
        desk: Desk,
        pool: SessionPool,
        state: Path,
        without_secrets: Callable[[str], str],
    ) -> None:
        self._job = job
        self._standing = standing
        self._desk = desk
        self._pool = pool
        self._state = state
        self._without_secrets = without_secrets
        self._progress = JobProgress()
        self._notices: list[Reason] = []
        self._saving_session: asyncio.Future[None] | None = None

    async def report(self, request_in: Callable[[str | None], TaskRequest], preamble: str) -> Report:
        """`request_in` gives the task's request for a session to resume, or for none."""
        job, standing = self._job, self._standing
        if standing.starts > 1:
            await self._desk.asks.withdraw_all_of(job.id)
            if ended := self._earlier_ending():
                return ended
            if standing.starts > _MOST_STARTS:
                message = f"It was cut off {_MOST_STARTS} times. Check the log, and send it again."
                return job.ending("error", Reason(code="interrupted", message=message))
            then = "a worker took it up again" if job.remote else "went on where it was"
            self._notice("interrupted", f"longrein was interrupted during this task, and {then}.")
            preamble += from_longrein(_GO_ON)
        elif standing.stop:
            return job.ending("cancelled")
        request = replace(request_in(await self._session_to_resume()), preamble=preamble)
        report = await self._watch(asyncio.create_task(self._run(request)))
        if report.status != "completed":  # Whatever a stopped or broken agent started goes with it.
            await self._pool.drop(job.session_key)
        if report.agent and report.session_id and report.continue_command and report.attempts:
            await self._save_session(report.agent, report.session_id, report.continue_command, turns=1)
        return replace(report, notices=(*self._notices, *report.notices))

    def _earlier_ending(self) -> Report | None:
        """If the interruption came between the task's end and the job's."""
        with State(self._state) as state:
            record = TaskStore(state).find(self._job.id)
        report = record.report if record else None
        was_killed = report and report.error and report.error.code == "interrupted"
        if report and report.status != "cancelled" and not was_killed:
            return report
        if not self._standing.stop:
            return None
        if report and was_killed and report.access != "readonly":
            message = (
                "longrein was killed during this task. What it had changed is neither listed nor verified."
            )
            report = replace(report, notices=(*report.notices, Reason(code="interrupted", message=message)))
        return replace(report, status="cancelled", error=None) if report else self._job.ending("cancelled")

    async def _session_to_resume(self) -> str | None:
        sessions = self._desk.sessions
        if (record := await sessions.get(self._job.session_key)) is None:
            return None
        if sessions.has_expired(record) and self._standing.starts == 1:
            self._notice("session-expired", "The last session had expired, so this is a new one.")
            return None
        if record.turns + 1 == _LONG_SESSION:
            self._notice(
                "long-session",
                f"This session has {_LONG_SESSION} messages. A new one would be quicker: /clear",
            )
        with State(self._state) as state:
            last = TaskStore(state).of_session(record.session_id, limit=1)
        if last and not await self._desk.jobs.standing(last[0].report.id):
            # It went on at a terminal, unknown to the warm process.
            await self._pool.drop(self._job.session_key)
        return record.session_id

    async def _run(self, request: TaskRequest) -> Report:
        async with launched(request) as launch:

            def note(event: Event) -> None:
                self._progress.note(event)
                if isinstance(event, SessionStarted):
                    command = launch.continue_command(event.session_id)
                    saving = self._save_session(launch.agent.name, event.session_id, command, turns=0)
                    self._saving_session = asyncio.ensure_future(saving)

            return await run_task(launch, note)

    async def _watch(self, task: asyncio.Task[Report]) -> Report:
        """Store its progress, and cancel it if anyone asks for that."""
        clock = asyncio.get_running_loop().time
        shown, due = "", clock() + _TICK
        try:
            while not task.done():
                change = self._desk.changed.next()
                if (standing := await self._desk.jobs.standing(self._job.id)) and standing.stop:
                    break
                if clock() >= due:
                    due, text, log = clock() + _TICK, self._progress.text, self._progress.take_log()
                    if log or text != shown:
                        await self._save_progress(shown := text, log)
                await first_of(task, change, within=_TICK)
        finally:
            await abandon(task)
            if self._saving_session:
                await settled(self._saving_session, None)
        # A chat has the answer instead, which this would delay.
        if self._standing.origin is None and (log := self._progress.take_log()):
            await self._save_progress("", log)
        return self._job.ending("cancelled") if task.cancelled() else task.result()

    async def _save_progress(self, text: str, log: str) -> None:
        """Whoever shows it may be on another machine, and not know this one's keys."""
        await self._desk.jobs.note_progress(self._job.id, *map(self._without_secrets, (text, log)))

    async def _save_session(self, agent: str, session_id: str, command: str, *, turns: int) -> None:
        if self._job.remote is None:  # An agent's session is on one machine's disk.
            await self._desk.sessions.save(self._job.session_key, agent, session_id, command, turns=turns)

    def _notice(self, code: str, message: str) -> None:
        self._notices.append(Reason(code=code, message=message))

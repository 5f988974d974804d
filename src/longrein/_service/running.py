"""Running one job as a task, in a way that can be cut off anywhere and run again."""

import asyncio
import contextlib
import functools
import logging
from dataclasses import replace
from pathlib import Path

from longrein._core.concurrency import abandon, first_of, settled
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import from_longrein
from longrein._core.values import Event, Reason
from longrein._service.asks import Ask
from longrein._service.desk import Desk
from longrein._service.jobs import Job, Standing
from longrein._service.pool import Pool
from longrein._service.progress import Progress
from longrein._service.settings import Settings
from longrein._tasks.launch import launched
from longrein._tasks.loop import run_task
from longrein._tasks.report import Report
from longrein._tasks.request import Request
from longrein._tasks.state import State
from longrein._tasks.store import Store
from longrein.agents import ApprovalRequested, QuestionAsked, SessionOptions, SessionStarted

_MOST_ATTEMPTS = 12
_LONG_SESSION = 50
_TICK = 0.5
_GO_ON = (
    "longrein was interrupted during the task below, so some of it may be done already. "
    "Look at where things stand, and finish it without doing anything twice."
)

_log = logging.getLogger("longrein")


class Runner:
    def __init__(self, settings: Settings, state: Path, desk: Desk, pool: Pool) -> None:
        self.settings = settings
        self.state = state
        self.desk = desk
        self.pool = pool

    async def run(self, job_id: str) -> None:
        """Cancelled, it ends its agent and leaves the job open."""
        if begun := await self.desk.jobs.begin(job_id):
            try:
                report = await self.carry_out(*begun)
            except LongreinError as error:
                report = begun[0].ending("error", Reason.of(error))
            except Exception as error:
                _log.exception("Task %s failed.", job_id)
                message = f"longrein failed with {type(error).__name__}. Its log has more."
                report = begun[0].ending("error", Reason(code="internal", message=message))
            await self.desk.jobs.finish(self._without_secrets(report))

    async def carry_out(self, job: Job, standing: Standing, preamble: str = "") -> Report:
        if standing.origin and not job.remote:  # The config may have changed since it was queued.
            if (now := self.settings.projects.get(job.project.name)) is None or now.path != job.project.path:
                raise UsageError(
                    f"The project {job.project.name} has left the config.", "Send the task again."
                )
            granted = {name: getattr(now, name) for name in ("access", "allowed_tools", "allow_commands")}
            if job.project != replace(job.project, **granted):  # Its agent may not hold the new level.
                job = replace(job, project=now)
        return await _Attempt(self, job, standing).report(preamble)

    def _without_secrets(self, report: Report) -> Report:
        """Before it is rendered: Markdown could take a token's underscores, and leave it unrecognised."""
        clean = self.settings.without_secrets
        attempts = tuple(replace(attempt, text=clean(attempt.text)) for attempt in report.attempts)
        return replace(report, text=clean(report.text), attempts=attempts)

    async def warm_up(self, job: Job) -> None:
        """Start the agent that a job like this one will need."""
        if job.project.worktree or self.desk.shared_url:
            return
        record = await self.desk.sessions.get(job.session_key)
        session_id = record.session_id if record and not self.desk.sessions.has_expired(record) else None
        lend = functools.partial(self.pool.lend, job.session_key, for_a_turn=False)
        with contextlib.suppress(LongreinError):  # The turn will tell of it.
            async with launched(replace(self.request_for(job, session_id), open_session=lend)) as launch:
                await launch.session()

    def request_for(self, job: Job, session_id: str | None) -> Request:
        project, limits = job.project, self.settings.limits
        return Request(
            id=job.id,
            prompt=job.prompt,
            attachments=job.attachments,
            agent=project.agent,
            verify=project.verify,
            memory=project.memory,
            fix_rounds=project.fix_rounds,
            worktree=project.worktree,
            budget=job.budget,
            fallbacks=job.fallbacks,
            state=self.state,
            config=self.settings.config,
            open_session=functools.partial(self.pool.lend, job.session_key),
            session=SessionOptions(
                project=project.path,
                access=project.access,
                model=project.model,
                session_id=session_id,
                allowed_tools=project.allowed_tools,
                allow_commands=project.allow_commands,
                timeout=job.timeout or limits.timeout,
                idle_timeout=limits.idle_timeout,
            ),
        )


class _Attempt:
    def __init__(self, runner: Runner, job: Job, standing: Standing) -> None:
        self._runner = runner
        self._desk = runner.desk
        self._job = job
        self._standing = standing
        self._progress = Progress()
        self._notices: list[Reason] = []
        self._session: asyncio.Future[None] | None = None

    async def report(self, preamble: str) -> Report:
        job, standing = self._job, self._standing
        if standing.attempts > 1:
            await self._desk.asks.withdraw_all_of(job.id)
            if ended := self._earlier_ending():
                return ended
            if standing.attempts > _MOST_ATTEMPTS:
                message = f"It was cut off {_MOST_ATTEMPTS} times. Check the log, and send it again."
                return job.ending("error", Reason(code="interrupted", message=message))
            then = "a worker took it up again" if job.remote else "went on where it was"
            self._notice("interrupted", f"longrein was interrupted during this task, and {then}.")
        if standing.stop and standing.attempts == 1:
            return job.ending("cancelled")
        request = self._runner.request_for(job, await self._session_to_resume())
        request = replace(
            request,
            preamble=preamble + from_longrein(_GO_ON if standing.attempts > 1 else ""),
            session=replace(request.session, approve=self._approve, answer=self._answer),
        )
        report = await self._watch(asyncio.create_task(self._run(request)))
        if report.status != "completed":  # Whatever a stopped or broken agent started goes with it.
            await self._runner.pool.drop(job.session_key)
        if report.session_id and report.continue_command and report.attempts:
            await self._save_session(report.agent, report.session_id, report.continue_command, turns=1)
        return replace(report, notices=(*self._notices, *report.notices))

    def _earlier_ending(self) -> Report | None:
        """If the interruption came between the task's end and the job's."""
        with State(self._runner.state) as state:
            record = Store(state).find(self._job.id)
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
        if sessions.has_expired(record) and self._standing.attempts == 1:
            self._notice("session-expired", "The last session had expired, so this is a new one.")
            return None
        if record.turns + 1 == _LONG_SESSION:
            self._notice(
                "long-session",
                f"This session has {_LONG_SESSION} messages. A new one would be quicker: /clear",
            )
        with State(self._runner.state) as state:
            last = Store(state).of_session(record.session_id, limit=1)
        if last and not await self._desk.jobs.standing(last[0].report.id):
            # It went on at a terminal, unknown to the warm process.
            await self._runner.pool.drop(self._job.session_key)
        return record.session_id

    async def _run(self, request: Request) -> Report:
        async with launched(request) as launch:

            def note(event: Event) -> None:
                self._progress.note(event)
                if isinstance(event, SessionStarted):
                    command = launch.continue_command(event.session_id)
                    saving = self._save_session(launch.agent.name, event.session_id, command, turns=0)
                    self._session = asyncio.ensure_future(saving)

            return await run_task(launch, note)

    async def _watch(self, task: asyncio.Task[Report]) -> Report:
        jobs, shown, due = self._desk.jobs, "", 0.0
        try:
            while not task.done():
                change = self._desk.changed.next()
                if (standing := await jobs.standing(self._job.id)) and standing.stop:
                    break
                now = asyncio.get_running_loop().time()
                if due and now >= due and shown != (shown := self._progress.text):
                    await jobs.note_progress(self._job.id, shown, self._progress.take_log())
                due = now + _TICK if now >= due else due
                await first_of(task, change, within=_TICK)
        finally:
            await abandon(task)
            if self._session:
                await settled(self._session, None)
        if self._standing.origin is None and (
            rest := self._progress.take_log()
        ):  # For `tasks show --follow`.
            await jobs.note_progress(self._job.id, "", rest)
        return self._job.ending("cancelled") if task.cancelled() else task.result()

    async def _save_session(self, agent: str, session_id: str, command: str, *, turns: int) -> None:
        if self._job.remote is None:  # An agent's session is on one machine's disk.
            await self._desk.sessions.save(self._job.session_key, agent, session_id, command, turns=turns)

    async def _approve(self, request: ApprovalRequested) -> bool:
        return (
            await self._ask(Ask(kind="approval", text=request.summary, detail=request.detail))
        ) is not None

    async def _answer(self, asked: QuestionAsked) -> str | None:
        return await self._ask(Ask(kind="question", text=asked.question, choices=asked.choices))

    async def _ask(self, ask: Ask) -> str | None:
        """None for a refusal, which is also the answer where nobody can be asked."""
        if self._standing.origin is None:
            return None
        answer = await self._desk.asks.ask(self._job.id, ask, self._runner.settings.limits.approval_timeout)
        granting = "allowed" if ask.kind == "approval" else "answered"
        return answer.text or "" if answer.outcome == granting else None

    def _notice(self, code: str, message: str) -> None:
        self._notices.append(Reason(code=code, message=message))

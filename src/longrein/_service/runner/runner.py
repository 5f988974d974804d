"""Taking a job from the desk to its report. It can be cut off anywhere, and started again."""

import asyncio
import contextlib
import functools
import logging
from dataclasses import replace
from pathlib import Path

from longrein._config import Settings
from longrein._core.concurrency import abandon, first_of, settled
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import from_longrein
from longrein._core.values import Event, Reason, reason_for
from longrein._service.queue.asks import StoredAsker
from longrein._service.queue.desk import Desk
from longrein._service.runner.follow_ons import Latecomers, going_on_after_the_limit
from longrein._service.runner.pool import SessionPool
from longrein._tasks.model.job import Job
from longrein._tasks.model.report import Report, had_a_round_set_aside
from longrein._tasks.model.request import Durability, OpenSession, TaskRequest
from longrein._tasks.model.standing import Standing
from longrein._tasks.store.database import State
from longrein._tasks.store.records import TaskStore
from longrein._tasks.tasks import Tasks
from longrein.agents import SessionStarted
from longrein.agents._internal import default_agent

_MOST_STARTS = 12
_LONG_SESSION = 50
_TICK = 0.5
_GO_ON = (
    "longrein was interrupted during the task below, so some of it may be done already. "
    "Look at where things stand, and finish it without doing anything twice."
)

_log = logging.getLogger("longrein")


class Runner:
    def __init__(self, settings: Settings, state: Path, desk: Desk, pool: SessionPool) -> None:
        self.settings = settings
        self.state = state
        self.desk = desk
        self.pool = pool
        self.tasks = Tasks(state, desk)

    async def run(self, durability: Durability) -> None:
        """Cancelled, it ends its agent and leaves the job open."""
        if (begun := await self.desk.jobs.begin(durability.id)) is None:
            return
        job, standing = begun
        if standing.starts > 1:  # The agent may have lost them with its process.
            await self.desk.jobs.settle_joined(job.ending("running"), were_heard=False)
        try:
            report = await self._carry_out(job, standing, durability)
            report = await going_on_after_the_limit(job, report, self.desk.jobs)
        except LongreinError as error:
            report = job.ending("error", reason_for(error))
        except Exception as error:
            _log.exception("Task %s failed.", job.id)
            message = f"longrein failed with {type(error).__name__}. Its log has more."
            report = job.ending("error", Reason(code="internal", message=message))
        await self.desk.jobs.settle_joined(report, were_heard=report.status != "error")
        await self.desk.jobs.finish(self.without_secrets(report))

    async def warm_up(self, job: Job) -> None:
        """Start the agent that a job like this one will need."""
        if job.spec.worktree or self.desk.shared_url:
            return
        record = await self.desk.sessions.get(job.session_key)
        session_id = record.session_id if record and not self.desk.sessions.has_expired(record) else None
        lend = functools.partial(self.pool.lend, job.session_key, for_a_turn=False)
        with contextlib.suppress(LongreinError):  # The turn will tell of it.
            await self.tasks.warm_up(self._request(job, lend, session_id))

    def without_secrets(self, report: Report) -> Report:
        """Before it is rendered: Markdown could take a token's underscores, and leave it unrecognised."""
        clean = self.settings.without_secrets
        attempts = tuple(replace(attempt, text=clean(attempt.text)) for attempt in report.attempts)
        return replace(report, text=clean(report.text), attempts=attempts)

    async def _carry_out(self, job: Job, standing: Standing, durability: Durability) -> Report:
        return await self._execute(self._as_configured_now(job), standing, durability)

    def _as_configured_now(self, job: Job) -> Job:
        if job.granted_by is None:
            return job
        if (now := self.settings.projects.get(job.granted_by)) is None or now.path != job.spec.project:
            raise UsageError(f"The project {job.granted_by} has left the config.", "Send the task again.")
        granted = {
            name: getattr(now, name) for name in ("access", "allowed_tools", "allow_commands", "sandbox")
        }
        if job.spec == replace(job.spec, **granted):
            return job
        # With the config's agent too, since the one that the chat chose may not hold the new level.
        spec = job.spec.under(now)
        if job.agent and not replace(job, spec=spec).agent:  # Unnamed, it would be the session's again.
            spec = replace(spec, agents=(default_agent(spec.model, self.settings.config.agents).name,))
        return replace(job, spec=spec)

    async def _execute(
        self, job: Job, standing: Standing, durability: Durability, preamble: str = ""
    ) -> Report:
        notices: list[Reason] = []
        if standing.starts > 1:
            await self.desk.asks.withdraw_all_of(job.id)
            if ended := self._ending_without_a_start(job, standing):
                return ended
            then = "a worker took it up again" if job.remote else "went on where it was"
            message = f"longrein was interrupted during this task, and {then}."
            notices.append(Reason(code="interrupted", message=message))
            preamble += from_longrein(_GO_ON)
        elif standing.stop:
            return job.ending("cancelled")
        if durability.resumes:  # An agent's session is on one machine's disk.
            session_id = None if job.remote else durability.resumes.report.session_id
        else:
            session_id = await self._session_to_resume(job, standing, notices)
        can_ask, patience = job.origin and job.origin.can_ask, self.settings.limits.approval_timeout
        asker = StoredAsker(self.desk.asks, job.id, patience) if can_ask else None
        lend = functools.partial(self.pool.lend, job.session_key, asker=asker)
        request = replace(self._request(job, lend, session_id), preamble=preamble, durability=durability)
        report = await self._run_until_stopped(job, request)
        # Whatever a stopped or broken agent started goes with it.
        if report.status != "completed" or had_a_round_set_aside(report):
            await self.pool.drop(job.session_key)
        if report.attempts:
            await self._save_session(job, report, turns=1)
        return replace(report, notices=(*notices, *report.notices))

    def _ending_without_a_start(self, job: Job, standing: Standing) -> Report | None:
        """For one that was cut off after its task's end, was stopped meanwhile, or is cut off each time."""
        report = self._on_record(job)
        was_killed = report and report.error and report.error.code == "interrupted"
        if report and report.status != "cancelled" and not was_killed:
            return report
        if not standing.stop:
            message = f"It was cut off {_MOST_STARTS} times. Check the log, and send it again."
            gives_up = standing.starts > _MOST_STARTS
            return job.ending("error", Reason(code="interrupted", message=message)) if gives_up else None
        if report and was_killed and report.access != "readonly":
            message = (
                "longrein was killed during this task. What it had changed is neither listed nor verified."
            )
            report = replace(report, notices=(*report.notices, Reason(code="interrupted", message=message)))
        return replace(report, status="cancelled", error=None) if report else job.ending("cancelled")

    async def _session_to_resume(self, job: Job, standing: Standing, notices: list[Reason]) -> str | None:
        sessions = self.desk.sessions
        record, named = await sessions.get(job.session_key), None if job.remote else job.spec.session_id
        if record is None or (named and (named != record.session_id or sessions.has_expired(record))):
            if record:
                await self.pool.drop(job.session_key)
            return named
        if sessions.has_expired(record) and standing.starts == 1:
            message = "The last session had expired, so this is a new one."
            notices.append(Reason(code="session-expired", message=message))
            return None
        if record.turns + 1 == _LONG_SESSION:
            message = f"This session has {_LONG_SESSION} messages. A new one would be quicker: /clear"
            notices.append(Reason(code="long-session", message=message))
        with State(self.state) as state:
            last = TaskStore(state).of_session(record.session_id, limit=1)
        if last and not await self.desk.jobs.standing(last[0].report.id):
            await self.pool.drop(job.session_key)  # It went on at a terminal, unknown to the warm process.
        return record.session_id

    async def _run_until_stopped(self, job: Job, request: TaskRequest) -> Report:
        saving: list[asyncio.Task[None]] = []

        def note(event: Event) -> None:
            if isinstance(event, SessionStarted) and (report := self._on_record(job)):
                saving.append(asyncio.create_task(self._save_session(job, report, turns=0)))

        latecomers = Latecomers(self.desk.jobs, job)
        task = asyncio.create_task(self.tasks.run(replace(request, steering=latecomers.steering), note))
        try:
            while not task.done():
                change = self.desk.changed.next()
                if (standing := await self.desk.jobs.standing(job.id)) and standing.stop:
                    break
                await latecomers.pass_on()
                await first_of(task, change, within=_TICK)
        finally:
            await abandon(task)
            for each in saving:
                await settled(each, None)
        return job.ending("cancelled") if task.cancelled() else task.result()

    def _on_record(self, job: Job) -> Report | None:
        with State(self.state) as state:
            return record.report if (record := TaskStore(state).find(job.id)) else None

    async def _save_session(self, job: Job, report: Report, *, turns: int) -> None:
        if job.remote is None and report.agent and report.session_id and report.continue_command:
            session = report.agent, report.session_id, report.continue_command
            await self.desk.sessions.save(job.session_key, *session, turns=turns)

    def _request(self, job: Job, open_session: OpenSession, session_id: str | None) -> TaskRequest:
        spec, limits = job.spec, self.settings.limits
        return TaskRequest(
            spec=replace(
                spec,
                session_id=session_id,
                timeout=spec.timeout or limits.timeout,
                idle_timeout=spec.idle_timeout or limits.idle_timeout,
            ),
            config=self.settings.config,
            asks_a_person=True,
            open_session=open_session,
            without_secrets=self.settings.without_secrets,
        )

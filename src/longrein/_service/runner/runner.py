"""Taking a job from the desk to its report. The task itself is run by the loop in `_tasks`."""

import contextlib
import functools
import logging
from dataclasses import replace
from pathlib import Path

from longrein._config import Settings
from longrein._core.errors import LongreinError, UsageError
from longrein._core.values import Reason, reason_for
from longrein._service.queue.asks import StoredAsker
from longrein._service.queue.desk import Desk
from longrein._service.queue.jobs import Job, Standing
from longrein._service.runner.execution import Execution
from longrein._service.runner.pool import SessionPool
from longrein._tasks.loop.launch import launched
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import OpenSession, TaskRequest
from longrein.agents import SessionOptions

_log = logging.getLogger("longrein")


class Runner:
    def __init__(self, settings: Settings, state: Path, desk: Desk, pool: SessionPool) -> None:
        self.settings = settings
        self.state = state
        self.desk = desk
        self.pool = pool

    async def run(self, job_id: str) -> None:
        """Cancelled, it ends its agent and leaves the job open."""
        if (begun := await self.desk.jobs.begin(job_id)) is None:
            return
        job, standing = begun
        try:
            report = await self._carry_out(job, standing)
        except LongreinError as error:
            report = job.ending("error", reason_for(error))
        except Exception as error:
            _log.exception("Task %s failed.", job_id)
            message = f"longrein failed with {type(error).__name__}. Its log has more."
            report = job.ending("error", Reason(code="internal", message=message))
        await self.desk.jobs.finish(self._without_secrets(report))

    async def warm_up(self, job: Job) -> None:
        """Start the agent that a job like this one will need."""
        if job.project.worktree or self.desk.shared_url:
            return
        record = await self.desk.sessions.get(job.session_key)
        session_id = record.session_id if record and not self.desk.sessions.has_expired(record) else None
        lend = functools.partial(self.pool.lend, job.session_key, for_a_turn=False)
        with contextlib.suppress(LongreinError):  # The turn will tell of it.
            async with launched(self._request(job, lend, session_id)) as launch:
                await launch.session()

    async def _carry_out(self, job: Job, standing: Standing) -> Report:
        return await self._execute(self._as_configured_now(job) if standing.origin else job, standing)

    def _as_configured_now(self, job: Job) -> Job:
        """A chat's job has its access from the config, which may have changed since it was queued."""
        if (now := self.settings.projects.get(job.project.name)) is None or now.path != job.project.path:
            raise UsageError(f"The project {job.project.name} has left the config.", "Send the task again.")
        granted = {name: getattr(now, name) for name in ("access", "allowed_tools", "allow_commands")}
        # With the config's agent too, since the one that the chat chose may not hold the new level.
        return job if job.project == replace(job.project, **granted) else replace(job, project=now)

    async def _execute(self, job: Job, standing: Standing, preamble: str = "") -> Report:
        # Without an origin nobody can be asked, and the answer is no.
        asker = (
            StoredAsker(self.desk.asks, job.id, self.settings.limits.approval_timeout)
            if standing.origin
            else None
        )
        lend = functools.partial(self.pool.lend, job.session_key, asker=asker)
        execution = Execution(job, standing, self.desk, self.pool, self.state, self.settings.without_secrets)
        return await execution.report(functools.partial(self._request, job, lend), preamble)

    def _request(self, job: Job, open_session: OpenSession, session_id: str | None) -> TaskRequest:
        project, limits = job.project, self.settings.limits
        return TaskRequest(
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
            allow_test_changes=project.allow_test_changes,
            coverage=job.coverage,
            state=self.state,
            config=self.settings.config,
            open_session=open_session,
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

    def _without_secrets(self, report: Report) -> Report:
        """Before it is rendered: Markdown could take a token's underscores, and leave it unrecognised."""
        clean = self.settings.without_secrets
        attempts = tuple(replace(attempt, text=clean(attempt.text)) for attempt in report.attempts)
        return replace(report, text=clean(report.text), attempts=attempts)

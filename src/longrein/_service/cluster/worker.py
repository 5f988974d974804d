"""A worker on a queue that several machines share."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from longrein._config import Settings
from longrein._core.concurrency import Background, abandon, settled
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import from_longrein
from longrein._process import family
from longrein._service.cluster import remotes
from longrein._service.cluster.membership import joined, lock_number
from longrein._service.instance import start_logging, worker_number
from longrein._service.queue.desk import Desk, open_desk
from longrein._service.runner.pool import SessionPool
from longrein._service.runner.runner import Runner
from longrein._service.runner.workflows import Shared, open_workflows
from longrein._service.service import dispatch
from longrein._tasks.model.checkpoint import Checkpoint
from longrein._tasks.model.job import Job
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import Durability
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.model.standing import Standing
from longrein._tasks.tasks import Tasks
from longrein.agents import Access, flatten_messages
from longrein.verify._internal import graded

_TASKS_SEARCHED = 500  # For the last that pushed a branch.
_SHARE_EVERY = 0.5

_log = logging.getLogger("longrein")


async def run_worker(settings: Settings, state: Path, agents: Sequence[str], max_access: Access) -> None:
    """One task at a time for each of its agents, until it is cancelled or loses the database."""
    name = f"{socket.gethostname()}-{os.urandom(4).hex()}"
    with worker_number(state) as number, contextlib.suppress(asyncio.CancelledError):
        start_logging(state, settings.without_secrets, f"worker-{number}")
        async with open_desk(settings, state) as desk:
            assert desk.shared_url
            runner = _RemoteRunner(settings, state, desk, max_access)
            shared = Shared(url=desk.shared_url, executor=name, agents=agents)
            async with (
                joined(desk.shared_url, name) as membership,
                contextlib.aclosing(runner.pool),
                open_workflows(state, runner.run, at_once=1, shared=shared) as workflows,
                Background() as background,
            ):
                await desk.workers.enter(name, agents, lock_number(name))
                _log.info("Worker %s takes tasks for %s.", name, ", ".join(agents))
                background.start(dispatch(runner, workflows))
                await membership.watch(workflows.executors_with_work, workflows.take_over)


class _RemoteRunner(Runner):
    def __init__(self, settings: Settings, state: Path, desk: Desk, max_access: Access) -> None:
        super().__init__(settings, state, desk, SessionPool(0, 0))
        self._max_access = max_access

    async def _carry_out(self, job: Job, standing: Standing, durability: Durability) -> Report:
        assert job.remote  # A shared queue takes no job without one.
        _check_access(job.spec, self._max_access)
        earlier_owner = await self.desk.jobs.take_from(job.id, family.owner_mark())
        if earlier_owner and earlier_owner != family.owner_mark():
            family.kill_orphans(earlier_owner)  # It may have been on this machine.
        _log.info("Task %s starts.", job.id)
        if durability.resumes and durability.resumes.patches and not standing.stop:
            await remotes.clear_away(job.id, self.state)
        earlier = await self.desk.jobs.before(job, _TASKS_SEARCHED)
        last_branch = next((r.branch for r in reversed(earlier) if r.branch and not r.worktree), None)
        folder = await remotes.prepare(job.id, job.remote, self.state, last_branch)
        here = replace(job, spec=replace(job.spec, project=folder, worktree=True))
        async with self._sharing_events(job.id):
            report = await self._execute(here, standing, self._movable(durability), _history(earlier))
        await self.pool.drop(job.session_key)
        report = await remotes.publish(report, job.remote, self.state)
        _log.info("Task %s: %s.", job.id, graded(report.verdict or report.status, report.grade))
        return replace(report, project=str(job.spec.project))

    def _movable(self, durability: Durability) -> Durability:
        async def keep(checkpoint: Checkpoint) -> None:
            await durability.keep(replace(checkpoint, report=self.without_secrets(checkpoint.report)))

        return replace(durability, keep=keep, may_move=True)

    @contextlib.asynccontextmanager
    async def _sharing_events(self, job_id: str) -> AsyncIterator[None]:
        """From this machine's log to the queue's, where every face can read them."""
        here, ended = Tasks(self.state), asyncio.get_running_loop().create_future()

        async def share(after: int) -> None:
            is_last = False
            while not is_last:
                is_last = await settled(ended, _SHARE_EVERY)
                with contextlib.suppress(LongreinError):  # They go with the next ones.
                    if events := await here.events(job_id, after):
                        await self.desk.jobs.share(events)
                        after = events[-1].number

        sharing = asyncio.create_task(share(max((e.number for e in await here.events(job_id)), default=-1)))
        try:
            yield
            ended.set_result(None)
            await sharing
        finally:
            await abandon(sharing)


def _check_access(spec: TaskSpec, granted: Access) -> None:
    levels = get_args(Access)
    if levels.index(spec.level) > levels.index(granted):
        cause = f"The task asks for {spec.level} access, and its worker grants {granted}."
        raise UsageError(cause, "Ask for less, or start the workers with --max-access.", code="access")
    if granted == "readonly" and spec.allow_commands:  # Such a command can write.
        cause = "The task approves commands ahead, and its worker grants readonly."
        raise UsageError(cause, "Approve none, or start the workers with --max-access.", code="access")


def _history(earlier: Sequence[Report]) -> str:
    """In place of the agent's own session, which stays on the machine that had it."""
    messages = [
        {"role": role, "content": content}
        for report in earlier
        if report.text
        for role, content in (("user", report.prompt), ("assistant", report.text))
    ]
    return from_longrein(f"Our conversation so far:\n\n{flatten_messages(messages)}") if messages else ""

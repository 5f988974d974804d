"""A worker on a queue that several machines share."""

import asyncio
import contextlib
import itertools
import logging
import os
import socket
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from longrein._core import locks
from longrein._core.concurrency import Background, settled
from longrein._core.errors import UsageError
from longrein._core.text import from_longrein, shorten
from longrein._process import family
from longrein._service import remotes
from longrein._service.desk import Desk, open_desk
from longrein._service.instance import start_logging
from longrein._service.jobs import Job, Standing
from longrein._service.membership import joined
from longrein._service.pool import Pool
from longrein._service.running import Runner
from longrein._service.service import tidy
from longrein._service.settings import Settings
from longrein._service.workflows import Shared, Workflows, open_workflows
from longrein._tasks.report import Report
from longrein.agents import Access

_POLL = 0.25
_TURNS_RETOLD = 10
_TURNS_SEARCHED = 500  # For the last that pushed a branch.
_TURN_LIMIT = 3000

_log = logging.getLogger("longrein")


class _RemoteRunner(Runner):
    def __init__(self, settings: Settings, state: Path, desk: Desk, most_access: Access) -> None:
        super().__init__(settings, state, desk, Pool(0, 0))
        self._most_access = most_access

    async def carry_out(self, job: Job, standing: Standing, preamble: str = "") -> Report:
        levels, remote = get_args(Access), job.remote
        if remote is None or levels.index(job.project.access) > levels.index(self._most_access):
            cause = (
                f"The task asks for {job.project.access} access, and its worker grants {self._most_access}."
            )
            raise UsageError(cause, "Ask for less, or start the workers with --max-access.", code="access")
        if self._most_access == "readonly" and (job.project.allow_commands or job.project.allowed_tools):
            cause = "The task approves commands or tools ahead, and its worker grants readonly."
            raise UsageError(cause, "Approve none, or start the workers with --max-access.", code="access")
        earlier_owner = await self.desk.jobs.take_from(job.id, family.owner_mark())
        if earlier_owner not in (None, family.owner_mark()):
            family.kill_orphans(earlier_owner or 0)  # It may have been on this machine.
        _log.info("Task %s starts.", job.id)
        earlier = await self.desk.jobs.before(job, _TURNS_SEARCHED)
        last_branch = next((r.branch for r in reversed(earlier) if r.branch and not r.worktree), None)
        folder = await remotes.prepare(job.id, remote, self.state, last_branch)
        here = replace(job, project=replace(job.project, path=folder, worktree=True))
        report = await super().carry_out(here, standing, _retold(earlier[-_TURNS_RETOLD:]))
        await self.pool.drop(job.session_key)
        report = await remotes.publish(report, remote, self.state)
        _log.info("Task %s: %s.", job.id, report.verdict or report.status)
        return replace(report, project=str(job.project.path))


async def run_worker(settings: Settings, state: Path, agents: Sequence[str], most_access: Access) -> None:
    """One task at a time for each of its agents, until it is cancelled or loses the database."""
    with _identity(state) as name, contextlib.suppress(asyncio.CancelledError):
        start_logging(state, settings.without_secrets, "worker")
        async with open_desk(settings, state) as desk:
            assert desk.shared_url
            runner = _RemoteRunner(settings, state, desk, most_access)
            shared = Shared(url=desk.shared_url, executor=name, queues=[*map(_queue_of, (None, *agents))])
            async with (
                joined(desk.shared_url, name) as membership,
                contextlib.aclosing(runner.pool),
                open_workflows(state, runner.run, at_once=1, shared=shared) as workflows,
                Background() as background,
            ):
                _log.info("Worker %s takes tasks for %s.", name, ", ".join(agents))
                background.start(_dispatch(desk, workflows, shared.queues))
                background.start(tidy(runner, workflows))
                await membership.watch(workflows.executors_with_work, workflows.take_over)


async def _dispatch(desk: Desk, workflows: Workflows, queues: Sequence[str]) -> None:
    """Every worker does this: a job that is enqueued twice runs once."""
    enqueued: set[str] = set()
    while True:
        change = desk.changed.next()
        try:
            first = {job: _queue_of(agent) for job, agent in (await desk.jobs.first_in_line()).items()}
            for job_id, queue in first.items():
                if queue in queues and job_id not in enqueued:
                    await workflows.enqueue(job_id, queue)
                    enqueued.add(job_id)
            enqueued &= first.keys()
            busy = {queue for job_id, queue in first.items() if workflows.is_running(job_id)}
            for queue in {*first.values()}.intersection(queues) - busy:
                workflows.wake(queue)
        except Exception as error:
            _log.error("Cannot start tasks: %s", error)
        await settled(change, _POLL)


def _queue_of(agent: str | None) -> str:
    return f"tasks for {agent}" if agent else "tasks for any agent"


def _retold(earlier: Sequence[Report]) -> str:
    """An agent's own session stays on the machine that had it."""
    turns = (
        f"User: {shorten(report.prompt, _TURN_LIMIT)}\n\nYou: {shorten(report.text, _TURN_LIMIT)}"
        for report in earlier
        if report.text
    )
    told = "\n\n".join(turns)
    return from_longrein(told and f"Our conversation so far:\n\n{told}")


@contextlib.contextmanager
def _identity(state: Path) -> Iterator[str]:
    """A new name each time. What a killed worker of this state left running is ended first."""
    (state / "workers").mkdir(exist_ok=True)
    for number in itertools.count(1):
        (file := state / "workers" / f"{number}.lock").touch()
        with locks.try_lock(file) as acquired:
            if acquired:
                if (owner := file.read_text()).isdigit():
                    family.kill_orphans(int(owner))
                file.write_text(str(family.owner_mark()))
                yield f"{socket.gethostname()}-{os.urandom(4).hex()}"
                return

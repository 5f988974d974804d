"""A running job takes in messages that come meanwhile, and may leave a job to go on after a limit."""

import hashlib
import time
from dataclasses import replace
from datetime import datetime

from longrein._core.values import Reason
from longrein._service.queue.jobs import Jobs
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.job import Job
from longrein._tasks.model.limits import AFTER_A_LIMIT, MOST_WAITS, seconds_until_reset
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import ID_LENGTH
from longrein._tasks.model.steering import Steering


class Latecomers:
    """A message stays queued until the task that took it has ended, so a crash cannot lose it."""

    def __init__(self, jobs: Jobs, running: Job) -> None:
        self.steering = Steering()
        self._jobs = jobs
        self._running = running
        self._began = time.time()

    async def pass_on(self) -> None:
        """In order: one that has to wait keeps those behind it waiting."""
        running = self._running
        for job, queued_at in (
            await self._jobs.behind(running) if running.origin and self.steering.is_open else ()
        ):
            is_alike = job.session_key == running.session_key and job.spec.plan == running.spec.plan
            is_plain = job.may_steer and job.spec.attachments == Attachments() and queued_at >= self._began
            if not (is_alike and is_plain and await self.steering.say(job.spec.prompt)):
                return
            await self._jobs.join(job.id, running.id)


def follow_on_of(job_id: str) -> str:
    """The same if it is queued again after a crash."""
    return hashlib.sha256(f"after {job_id}".encode()).hexdigest()[:ID_LENGTH]


async def going_on_after_the_limit(job: Job, report: Report, jobs: Jobs) -> Report:
    """As a job of its own, so that it holds neither the tree, a place to run nor its conversation."""
    if not (job.spec.wait_for_limit and report.limit_resets_at) or job.waits >= MOST_WAITS:
        return report
    seconds = seconds_until_reset(datetime.fromisoformat(report.limit_resets_at).timestamp())
    timeout = job.spec.timeout and job.spec.timeout - (report.seconds or 0) - seconds
    if timeout is not None and timeout <= 0:
        return report
    spent = report.usage
    tokens = (spent.input_tokens or 0) + (spent.output_tokens or 0)
    limits = {"max_cost": spent.cost_usd or 0, "max_tokens": tokens}
    left = {name: limit - used for name, used in limits.items() if (limit := getattr(job.spec, name))}
    if any(rest <= 0 for rest in left.values()):
        return report
    prompt = job.spec.prompt if job.waits else f"{job.spec.prompt}\n\n{AFTER_A_LIMIT}"
    name = follow_on_of(job.id)
    spec = replace(job.spec, prompt=prompt, timeout=timeout, **left)
    await jobs.add(
        replace(job, id=name, spec=spec, waits=job.waits + 1, may_steer=False),
        not_before=time.time() + seconds,
    )
    notice = Reason(code="waiting-for-limit", message=f"It goes on then by itself, as task {name}.")
    return replace(report, notices=(*report.notices, notice))

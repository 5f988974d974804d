"""A subscription's limit: saying when it resets, and waiting for that."""

import asyncio
import time

from longrein._core.text import utc_stamp
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.model.limits import MOST_WAITS, Deadline, seconds_until_reset
from longrein._tasks.views.phrases import describe_time
from longrein.agents import AgentError

_TICK = 30.0  # By the wall clock, which goes on while a laptop sleeps.


async def wait_for_limit(
    error: AgentError, resets_at: float, launch: Launch, recorder: Recorder, deadline: Deadline
) -> None:
    """Raises if the task is not to wait here. One from the queue leaves that to the queue."""
    spec, seconds, when = launch.spec, seconds_until_reset(resets_at), describe_time(resets_at)
    waits = sum(attempt.verification is None for attempt in recorder.report.attempts)
    if not spec.wait_for_limit or launch.request.durability:
        remedy = f"It resets {when}." + " --wait-for-limit waits for that." * (not launch.request.durability)
    elif spec.timeout and seconds >= deadline.left:
        remedy = f"It resets {when}, which is after the task's timeout."
    elif waits > MOST_WAITS:
        remedy = f"It was waited for {MOST_WAITS} times, and resets again {when}."
    else:
        recorder.notice(
            "waiting-for-limit", f"{launch.seat.agent.name}'s limit resets {when}. The task goes on then."
        )
        recorder.save()
        deadline.extend(0 if spec.timeout else seconds)  # The default timeout is for work.
        end = time.time() + seconds
        while (left := end - time.time()) > 0:
            await asyncio.sleep(min(left, _TICK))
        return
    recorder.update(limit_resets_at=utc_stamp(resets_at))
    raise AgentError(error.cause, remedy, code=error.code)

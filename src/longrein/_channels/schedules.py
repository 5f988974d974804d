"""Starting tasks by the clock.

DBOS's own schedules make up either every run that was missed or none, and let runs overlap.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from longrein._channels.channel import Channel
from longrein._channels.keys import job_id
from longrein._config import Schedule
from longrein._core.disk.database import connect
from longrein._service.runner.runner import Runner
from longrein._tasks.model.job import Job
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.spec import TaskSpec

_TABLES = [["CREATE TABLE schedules (name TEXT PRIMARY KEY, times TEXT NOT NULL, last REAL NOT NULL)"]]
_TICK = 0.5

_log = logging.getLogger("longrein")


def next_run(schedule: Schedule, after: float) -> float:
    """In the hour that comes twice, a time can lie ahead on the clock and yet be past."""
    start = datetime.fromtimestamp(after, ZoneInfo(schedule.time_zone))
    return next(
        (at for each in CronSim(schedule.cron, start) if (at := each.timestamp()) > after), float("inf")
    )


async def keep_schedules(runner: Runner, channels: Sequence[Channel]) -> None:
    """For ever. A schedule that is new, or whose times have changed, has missed nothing."""
    with contextlib.closing(connect(runner.state / "schedules.db", _TABLES)) as database:
        due, problems = dict[str, float](), dict[str, str]()
        for name, schedule in runner.settings.schedules.items():
            database.execute(
                "INSERT INTO schedules VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
                "SET times = excluded.times, last = excluded.last WHERE times != excluded.times",
                (name, f"{schedule.cron} {schedule.time_zone}", time.time()),
            )
            (last,) = database.execute("SELECT last FROM schedules WHERE name = ?", (name,)).fetchone()
            due[name] = next_run(schedule, last)
        while True:
            for name, schedule in runner.settings.schedules.items():
                try:
                    # Its key is the time that was due, so a crash before the note below doubles nothing.
                    if due[name] <= (now := time.time()) and await _start(
                        runner, channels, schedule, due[name]
                    ):
                        database.execute("UPDATE schedules SET last = ? WHERE name = ?", (now, name))
                        due[name] = next_run(schedule, now)
                except Exception as error:
                    if problems.get(name) != str(error):
                        _log.error("Cannot start the schedule %s. %s", name, error)
                    problems[name] = str(error)
            await asyncio.sleep(min(max(min(due.values()) - time.time(), _TICK), 30))


async def _start(runner: Runner, channels: Sequence[Channel], schedule: Schedule, due: float) -> bool:
    """False while its last run has not ended."""
    conversation, project = f"schedule:{schedule.name}", runner.settings.projects[schedule.project]
    key = f"{conversation}:{due:.0f}"
    if schedule.pull_request:
        github = next(channel for channel in channels if channel.name == "github")
        return await github.take_on(key, conversation, project.name, schedule.prompt)
    if await runner.tasks.open_in(conversation):
        return False
    chat = schedule.chat or runner.settings.channels["telegram"].notified_chats[0]
    job = Job(
        id=job_id(key),
        spec=TaskSpec(prompt=schedule.prompt, project=project.path).under(project),
        conversation=conversation,
        session_key=key,
        granted_by=project.name,
        origin=Origin(
            channel="telegram", conversation=str(chat), can_ask=False, heading=f"Scheduled: {schedule.name}"
        ),
    )
    await runner.tasks.submit(job)
    return True

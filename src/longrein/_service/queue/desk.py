"""Where faces leave jobs and answers, and runners leave questions and reports."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from longrein._config import Settings
from longrein._core.concurrency import Signal
from longrein._service.queue.asks import Asks
from longrein._service.queue.database import Database
from longrein._service.queue.jobs import Jobs
from longrein._service.queue.sessions import Sessions
from longrein._service.queue.workers import WorkerRoll


class Desk:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.shared_url = database.shared_url
        """With one, workers run the jobs, each in a checkout of its own."""
        self.changed = Signal()
        """For what this process changed. What others do is found by looking."""
        self.jobs = Jobs(database, self.changed)
        self.asks = Asks(database, self.changed)
        self.workers = WorkerRoll(database)
        self.sessions = Sessions(database, settings.limits.session_ttl_hours * 3600)


@contextlib.asynccontextmanager
async def open_desk(settings: Settings, state: Path) -> AsyncIterator[Desk]:
    with contextlib.closing(Database(state)) as database:
        await database.prepare()
        yield Desk(database, settings)

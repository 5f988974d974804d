"""GitHub as a channel: for each project, a loop that looks for triggers and takes its errands a step on."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator

from longrein._channels.channel import Channel
from longrein._channels.github.ledger import Errand, Ledger
from longrein._channels.github.teammate import Teammate
from longrein._channels.github.triggers import Lookout
from longrein._config import GitHub, ProjectSettings
from longrein._core.concurrency import Signal, settled
from longrein._core.errors import LongreinError
from longrein._github.errors import TryAgainError
from longrein._github.hosting import Hosting, hosting_of
from longrein._github.tokens import withhold_tokens
from longrein._http.webhooks.notices import WebhookNotice
from longrein._service.runner.runner import Runner
from longrein._tasks.model.report import Report
from longrein._tasks.model.standing import Standing

_BETWEEN_WRITES = 1.0  # GitHub asks for it.

_log = logging.getLogger("longrein")


@contextlib.asynccontextmanager
async def open_github(runner: Runner) -> AsyncIterator[Channel]:
    settings: GitHub = runner.settings.channels["github"]
    withhold_tokens(runner.settings.config.pass_env)
    async with contextlib.AsyncExitStack() as stack:
        hostings: dict[str, Hosting] = {}
        for name in dict.fromkeys(settings.projects):
            pause = min(_BETWEEN_WRITES, settings.poll_seconds / 10)
            opening = hosting_of(
                runner.settings.projects[name].path, token=settings.token, between_writes=pause
            )
            hosting = await stack.enter_async_context(opening)
            if twin := next((other for other, its in hostings.items() if its.home == hosting.home), None):
                cause = f"The projects {twin} and {name} are both {hosting.home}."
                raise LongreinError(cause, "Keep one of them in github.projects.", code="config")
            hostings[name] = hosting
        yield GitHubChannel(runner, hostings, stack.enter_context(contextlib.closing(Ledger(runner.state))))


class GitHubChannel(Channel):
    name = "github"

    def __init__(self, runner: Runner, hostings: dict[str, Hosting], ledger: Ledger) -> None:
        self._runner = runner
        self._settings: GitHub = runner.settings.channels["github"]
        self._hostings = hostings
        self._ledger = ledger
        self._doing: dict[str, str] = {}
        self._news = Signal()

    async def receive(self) -> None:
        projects = self._runner.settings.projects
        await asyncio.gather(
            *(self._serve(projects[name], hosting) for name, hosting in self._hostings.items())
        )

    async def report(self, job: Standing, report: Report) -> None:
        """The queue keeps it for its errand."""
        self._doing.pop(job.id, None)
        self._news.send()

    async def progress(self, job: Standing, doing: str, queued: int, *, is_asking: bool) -> None:
        self._doing[job.id] = doing

    async def take_on(self, key: str, subject: str, project: str, prompt: str) -> bool:
        if any(errand.subject == subject for errand in self._ledger.open_errands(project)):
            return False
        home = self._hostings[project].home
        self._ledger.add(
            Errand(key=key, project=project, repository=home, subject=subject, at=time.time(), text=prompt)
        )
        self._news.send()
        return True

    async def _serve(self, project: ProjectSettings, hosting: Hosting) -> None:
        teammate = Teammate(self._runner, hosting, project, self._ledger, self._doing, self._announce)
        next_look, told = 0.0, dict[str, str]()

        async def look() -> None:
            await Lookout(hosting, project.name, self._settings, self._ledger).look()

        while True:
            news, steps = self._news.next(), [teammate.advance]
            if time.monotonic() >= next_look:
                next_look, steps = time.monotonic() + self._settings.poll_seconds, [look, *steps]
            for step in steps:
                try:
                    await step()
                    told.pop(step.__name__, None)
                except Exception as error:
                    cause = error.cause if isinstance(error, LongreinError) else repr(error)
                    if cause not in told.values():
                        await self._complain(hosting.home, error)
                    told[step.__name__] = cause
            await settled(news, max(next_look - time.monotonic(), 0))

    async def _complain(self, home: str, error: Exception) -> None:
        _log.error("%s: %s", home, error, exc_info=not isinstance(error, LongreinError))
        if isinstance(error, LongreinError) and (not isinstance(error, TryAgainError) or error.status == 401):
            await self._tell(
                WebhookNotice(f"⚠️ {home}", (str(error),), key=f"{home} {error.cause} {time.time() // 86400}")
            )

    async def _announce(self, errand: Errand) -> None:
        if errand.headline:
            about = (
                f"{errand.repository}#{errand.number}"
                if errand.number
                else f"{errand.repository}, {errand.subject}"
            )
            _log.info("%s: %s", about, errand.headline)
            await self._tell(WebhookNotice(about, (errand.headline,), key=errand.key))

    async def _tell(self, notice: WebhookNotice) -> None:
        for audience in self.neighbours:
            if not audience.is_muted():
                await audience.notify(notice)

"""Taking one project's errands from trigger to pull request.

Each step can be repeated, and is noted once it is done. So a crash loses and doubles nothing.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial

from longrein._channels.github import comments, wording
from longrein._channels.github.jobs import job_for
from longrein._channels.github.ledger import Errand, Ledger, OwnPull
from longrein._channels.github.steps import each_regardless
from longrein._config import GitHub, ProjectSettings
from longrein._core.errors import LongreinError
from longrein._github.errors import TryAgainError
from longrein._github.hosting import Hosting
from longrein._service.runner.follow_ons import follow_on_of
from longrein._service.runner.runner import Runner
from longrein._tasks.model.report import Report
from longrein._tasks.proposals.work import NothingToProposeError

_log = logging.getLogger("longrein")


class Teammate:
    def __init__(
        self,
        runner: Runner,
        hosting: Hosting,
        project: ProjectSettings,
        ledger: Ledger,
        doing: Mapping[str, str],
        announce: Callable[[Errand], Awaitable[None]],
    ) -> None:
        """`doing` has a few lines on each running job."""
        self._runner = runner
        self._tasks = runner.tasks
        self._settings: GitHub = runner.settings.channels["github"]
        self._hosting = hosting
        self._project = project
        self._ledger = ledger
        self._doing = doing
        self._announce = announce
        self._shown_at: dict[str, float] = {}

    async def advance(self) -> None:
        await each_regardless(partial(self._try, errand.key) for errand in self._open)

    @property
    def _open(self) -> list[Errand]:
        return self._ledger.open_errands(self._project.name)

    def _open_one(self, key: str) -> Errand | None:
        return next((errand for errand in self._open if errand.key == key), None)

    async def _try(self, key: str) -> None:
        try:
            if errand := self._open_one(key):
                await self._advance(errand)
        except TryAgainError as error:
            if error.code == "remote" and (errand := self._open_one(key)):  # Git fails, and the API may work.
                await self._show(errand, wording.delayed(error))
            raise

    async def _advance(self, errand: Errand) -> None:
        if errand.repository != self._hosting.home:
            errand = self._ledger.update(errand, stage="done")
            _log.error("Dropped %s: the project's remote is now %s.", errand.key, self._hosting.home)
        if errand.stage == "waiting":
            errand = await (self._stop(errand) if errand.kind == "stop" else self._start(errand))
        if errand.stage == "working":
            errand = await self._look_in_on(errand)
        if errand.stage == "ended":
            await self._announce(errand)
            errand = await self._show(errand, errand.outcome)
            self._ledger.update(errand, stage="done", outcome="", shown="")
            self._shown_at.pop(errand.key, None)

    def _same_thread(self, errand: Errand) -> list[Errand]:
        """An issue and its pull request are one."""
        subjects = {errand.subject}
        for own in self._ledger.own_pulls(errand.repository):
            if errand.subject in (pair := {own.subject, str(own.number)}):
                subjects |= pair
        return [
            each for each in self._open if each.subject in subjects and each.stage in ("waiting", "working")
        ]

    async def _start(self, errand: Errand) -> Errand:
        # It starts from what the one before it pushes.
        others = self._same_thread(errand)
        if others[0].key != errand.key or any(each.stage == "working" for each in others):
            return await self._show(errand, wording.WAITING) if errand.kind == "request" else errand
        if not await self._tasks.standing(errand.first_job):
            try:
                errand = self._ledger.update(errand, pull=await self._pull_for(errand))
                is_shared = bool(self._runner.desk.shared_url)
                job = await job_for(
                    errand, self._hosting, self._project, self._settings, for_workers=is_shared
                )
            except TryAgainError:
                raise
            except LongreinError as error:
                return self._ledger.update(
                    errand, stage="ended", outcome=wording.refusal(error), headline=f"⚠️ {error}"
                )
            if job is None:
                return self._ledger.update(errand, stage="done", kind="request")  # It was no repair.
            await self._tasks.submit(job)
        return self._ledger.update(errand, stage="working", job=errand.first_job)

    async def _pull_for(self, errand: Errand) -> int | None:
        api, path = self._hosting.api, self._hosting.path
        if errand.number and "pull_request" in await api.get(f"{path}/issues/{errand.number}"):
            return errand.number
        own = next(
            (own for own in self._ledger.own_pulls(errand.repository) if own.subject == errand.subject), None
        )
        return (
            own.number if own and (await api.get(f"{path}/pulls/{own.number}"))["state"] == "open" else None
        )

    async def _stop(self, errand: Errand) -> Errand:
        earlier = [each for each in self._same_thread(errand) if each.kind != "stop" and each.at <= errand.at]
        for each in earlier:
            if (job := await self._tasks.standing(each.job or each.first_job)) and job.is_open:
                await self._tasks.cancel(job.id)
            else:
                self._ledger.update(each, stage="ended", outcome=wording.STOPPED)
        if earlier:
            return self._ledger.update(errand, stage="done")
        return self._ledger.update(errand, stage="ended", outcome=wording.NOTHING_TO_STOP)

    async def _look_in_on(self, errand: Errand) -> Errand:
        assert errand.job
        if (job := await self._tasks.standing(errand.job)) is None:  # The queue was replaced.
            return self._ledger.update(errand, stage="waiting")
        if job.report is None:
            is_due = time.monotonic() - self._shown_at.get(errand.key, -1e9) >= self._settings.poll_seconds
            if errand.shown in ("", wording.WAITING) or (is_due and errand.job in self._doing):
                return await self._show(errand, wording.working(self._doing.get(errand.job, "")))
            return errand
        if await self._tasks.standing(later := follow_on_of(job.id)):
            errand = await self._show(errand, wording.waiting_for_the_limit(job.report))
            return self._ledger.update(errand, job=later)
        report = job.report
        if not report.branch and job.id != errand.first_job:  # On a worker, all the work came before a limit.
            earlier = await self._tasks.latest_in(job.conversation, 50)
            its_own = (each.report for each in earlier if each.session_key == job.session_key)
            report = next((each for each in its_own if each and each.branch), report)
        outcome, headline = await self._publish(errand, report)
        outcome += f"\n\n{job.origin.heading}" if job.origin and job.origin.heading else ""
        return self._ledger.update(errand, stage="ended", outcome=outcome, headline=headline)

    async def _publish(self, errand: Errand, report: Report) -> tuple[str, str]:
        """Work that did not pass goes only to a pull request of ours, which then is a draft."""
        own = next(
            (own for own in self._ledger.own_pulls(errand.repository) if own.number == errand.pull), None
        )
        proposed = problem = None
        try:
            if report.branch and report.status != "cancelled":
                proposed = await self._tasks.propose(
                    report.id, self._hosting, only_if_passed=bool(errand.pull and not own)
                )
        except NothingToProposeError:
            pass
        except TryAgainError:
            raise
        except LongreinError as error:
            _log.error("Cannot publish task %s. %s", report.id, error)
            problem = error
        if proposed and (own or not errand.pull):
            opened = OwnPull(
                repository=errand.repository, number=proposed.number, subject=errand.subject, pushed=""
            )
            self._ledger.keep(replace(own or opened, pushed=proposed.commit, is_open=True))
        return wording.ending(report, proposed, problem, is_new=not errand.pull)

    async def _show(self, errand: Errand, text: str) -> Errand:
        self._shown_at[errand.key] = time.monotonic()
        return await comments.show(
            self._hosting, self._ledger, errand, self._runner.settings.without_secrets(text)
        )

"""Finding what people ask for. Each trigger is in the ledger before the cursor passes it."""

import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from longrein._channels.github import wording
from longrein._channels.github.ledger import Errand, Ledger, OwnPull
from longrein._channels.github.steps import each_regardless
from longrein._config import GitHub
from longrein._core.text import utc_stamp
from longrein._github import actions
from longrein._github.api import Json
from longrein._github.hosting import Hosting
from longrein._github.people import People
from longrein._github.texts import moment
from longrein._github.visibility import visible

MOST_REPAIRS = 2
_OVERLAP = 120  # GitHub's lists lag behind its clock.
_COMMAND = r"(?is)/longrein(?:[\s:,]+(.*))?"
_STOP = r"(?i)/longrein[\s:,]+(?:stop|cancel)(?: (?:it|this|that|now|please))* *(?:[.,;:!\r\n—]|- |$)"

_log = logging.getLogger("longrein")


class Lookout:
    """For one look at one repository."""

    def __init__(self, hosting: Hosting, project: str, settings: GitHub, ledger: Ledger) -> None:
        self._hosting = hosting
        self._api = hosting.api
        self._project = project
        self._settings = settings
        self._ledger = ledger
        self._people = People(hosting, settings.allow_bots)

    async def look(self) -> None:
        home, ledger = self._hosting.home, self._ledger
        if (
            began := ledger.cursor(home, "began")
        ) is None:  # What happened before the first start is no request.
            await self._hosting.default_branch()
            ledger.move(home, "began", began := self._api.now)
            _log.info("Watching %s from now on.", home)
        await each_regardless(
            [
                partial(
                    self._news, "issues", began, self._labels_of, labels=self._settings.label, state="open"
                ),
                partial(self._news, "issues/comments", began, self._command_in),
                *(partial(self._follow, pull) for pull in ledger.own_pulls(home) if pull.is_open),
            ]
        )

    async def _news(
        self, name: str, began: float, take: Callable[[Json, float], Awaitable[None]], **query: Any
    ) -> None:
        """The address changes only with news, so an idle poll is answered from its ETag."""
        last = self._ledger.cursor(self._hosting.home, name) or began
        since = utc_stamp(last - _OVERLAP)
        path = f"{self._hosting.path}/{name}"
        items = await self._api.every(path, since=since, sort="updated", direction="desc", **query)
        for item in reversed(items):
            await take(item, began)
        if (newest := max((moment(item["updated_at"]) for item in items), default=0)) > last:
            self._ledger.move(self._hosting.home, name, newest)

    async def _labels_of(self, issue: Json, began: float) -> None:
        """Only the last labelling counts, so one that a stranger has repeated starts nothing."""
        events = await self._api.every(f"{self._hosting.path}/issues/{issue['number']}/events")
        label = self._settings.label.casefold()
        ours = [e for e in events if e["event"] == "labeled" and e["label"]["name"].casefold() == label]
        if ours and (at := moment((event := max(ours, key=lambda e: e["id"]))["created_at"])) >= began:
            await self._admit(self._errand(f"label {event['id']}", issue["number"], at=at), event["actor"])

    async def _command_in(self, comment: Json, began: float) -> None:
        at, body = moment(comment["created_at"]), (comment["body"] or "").strip()
        if at < began or not (command := re.fullmatch(_COMMAND, body)):
            return
        text, number = visible(command[1]), int(comment["issue_url"].rpartition("/")[2])
        errand = self._errand(f"comment {comment['id']}", number, at=at, text=text)
        if comment["updated_at"] != comment["created_at"]:
            errand = replace(errand, text="", stage="ended", outcome=wording.EDITED_COMMAND)
        elif re.match(_STOP, body):
            errand = replace(errand, kind="stop")
        await self._admit(errand, comment["user"])

    async def _follow(self, own: OwnPull) -> None:
        path = f"{self._hosting.path}/pulls/{own.number}"
        if not (pull := await self._api.find(path)) or pull["state"] != "open":
            self._ledger.keep(replace(own, is_open=False))
            return
        for review in await self._api.every(f"{path}/reviews"):
            if review["state"] in ("COMMENTED", "CHANGES_REQUESTED"):
                kind = "stop" if re.match(_STOP, review["body"].strip()) else "review"
                at, key = moment(review["submitted_at"]), f"review {review['id']}"
                await self._admit(
                    self._errand(key, own.number, kind=kind, at=at, text=review["node_id"]),
                    review["user"],
                )
        repair = self._errand(f"red {own.number} {own.pushed}", own.number, kind="repair", text=own.pushed)
        if pull["head"]["sha"] == own.pushed and not self._ledger.knows(repair.key):
            runs = await actions.runs_of(self._hosting, own.pushed)
            if any(map(actions.is_red, runs)) and all(run["status"] == "completed" for run in runs):
                repair = replace(repair, at=self._api.now)
                if self._ledger.repairs_of(own) >= MOST_REPAIRS:
                    repair = replace(
                        repair, stage="ended", outcome=wording.STILL_RED, headline="CI is still red"
                    )
                self._ledger.add(repair)

    def _errand(self, key: str, number: int, **more: Any) -> Errand:
        home = self._hosting.home
        return Errand(
            key=f"{home} {key}", project=self._project, repository=home, subject=str(number), **more
        )

    async def _admit(self, errand: Errand, user: Json | None) -> None:
        """A stranger gets no answer, or anyone could make us write."""
        if self._ledger.knows(errand.key):
            return
        if not await self._people.may_write(user):
            _log.info(
                "Ignored %s on %s#%s: no write access, or a bot.",
                user and user["login"],
                errand.repository,
                errand.subject,
            )
            errand = replace(errand, stage="done", text="")
        self._ledger.add(errand)

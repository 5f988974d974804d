"""The buttons of a task in a worktree, and the one for a task's page."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from longrein._chat.context import Call
from longrein._chat.reports import landing_offers
from longrein._chat.rich import bold, lines
from longrein._core.errors import LongreinError
from longrein._core.text import listing
from longrein._tasks import landing
from longrein._tasks.state import State
from longrein._tasks.store import Record, Store


async def apply(call: Call, details: Mapping[str, Any]) -> None:
    with _task(call, details) as (store, record):
        applied = await landing.apply(store, record)
        differs = "" if applied.as_verified else "Your tree differs from what the task ended with: /verify"
        call.reply(
            lines(bold("Applied."), listing(applied.files, 20), differs)
            if applied.files
            else "Nothing to apply."
        )


async def discard(call: Call, details: Mapping[str, Any]) -> None:
    with _task(call, details) as (store, record):
        if record.report.branch and store.on_branch(record.report.branch)[0].report.id != record.report.id:
            call.reply("A later task worked on that branch too. Its Discard button removes the work of both.")
            return
        await landing.discard(store, record)
        call.reply("Discarded.")


async def propose(call: Call, details: Mapping[str, Any]) -> None:
    with _task(call, details) as (store, record):
        call.reply(f"Pull request: {await landing.propose(store, record)}")


async def page(call: Call, details: Mapping[str, Any]) -> None:
    from longrein._tasks.page import page_of

    with State(call.bot.state) as state:
        call.send_file(
            f"task-{details['task']}.html", await page_of(Store(state), Store(state).get(details["task"]))
        )


@contextlib.contextmanager
def _task(call: Call, details: Mapping[str, Any]) -> Iterator[tuple[Store, Record]]:
    """The press has used the buttons up, so a failure comes with new ones."""
    with State(call.bot.state) as state:
        record = Store(state).get(details["task"])
        try:
            yield Store(state), record
        except LongreinError as error:
            call.reply(f"⚠️ {error}", landing_offers(details))

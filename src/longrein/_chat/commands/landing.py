"""The buttons of a task in a worktree, and the one for a task's page."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from longrein._chat.context import Call
from longrein._chat.reports import describe_outcome, landing_offers
from longrein._chat.rich import bold, lines
from longrein._core.errors import LongreinError
from longrein._core.text import listing
from longrein._tasks import landing
from longrein._tasks.state import State
from longrein._tasks.store import Record, Store


async def apply(call: Call, details: Mapping[str, Any]) -> None:
    with _task(call, details) as (store, record):
        if _is_overtaken(call, store, record):
            return
        applied = await landing.apply(store, record)
        differs = "" if applied.as_verified else "Your tree differs from what the task ended with: /verify"
        call.reply(
            lines(bold("Applied."), listing(applied.files, 20), differs)
            if applied.files
            else "Nothing to apply."
        )


async def discard(call: Call, details: Mapping[str, Any]) -> None:
    with _task(call, details) as (store, record):
        if _is_overtaken(call, store, record):
            return
        await landing.discard(store, record)
        call.reply("Discarded.")


async def propose(call: Call, details: Mapping[str, Any]) -> None:
    with _task(call, details) as (store, record):
        if _is_overtaken(call, store, record):
            return
        call.reply(f"Pull request: {await landing.propose(store, record)}")


async def page(call: Call, details: Mapping[str, Any]) -> None:
    from longrein._tasks.page import page_of

    with State(call.bot.state) as state:
        call.send_file(
            f"task-{details['task']}.html", await page_of(Store(state), Store(state).get(details["task"]))
        )


def _is_overtaken(call: Call, store: Store, record: Record) -> bool:
    """A button settles the whole branch, so it must stand under the verdict of the last change there."""
    on_branch = store.on_branch(record.report.branch) if record.report.branch else []
    last = next((task.report for task in on_branch if task.report.changed_files), record.report)
    if last.id != record.report.id:
        text = "A later task changed that branch too, so nothing was done. These are for all of its work:"
        call.reply(lines(text, describe_outcome(last)), landing_offers({"task": last.id}))
    return last.id != record.report.id


@contextlib.contextmanager
def _task(call: Call, details: Mapping[str, Any]) -> Iterator[tuple[Store, Record]]:
    """The press has used the buttons up, so a failure comes with new ones."""
    with State(call.bot.state) as state:
        record = Store(state).get(details["task"])
        try:
            yield Store(state), record
        except LongreinError as error:
            call.reply(f"⚠️ {error}", landing_offers(details))

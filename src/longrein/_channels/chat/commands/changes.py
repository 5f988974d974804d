"""What can be done with a task's change: the buttons under its report, /diff and /undo."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any

from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.reports import describe_error, describe_outcome, landing_offers
from longrein._channels.chat.render.rich import Piece, bold, lines, pre
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._git.trees import Change
from longrein._tasks.store.database import State
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree import changes
from longrein._tasks.worktrees import handoff

_DIFF_IN_A_MESSAGE = 3500
_FILE_LIMIT = 45 * 1024 * 1024
_FILES_NAMED = 20
_TASKS_SEARCHED = 200


async def typed_diff(call: ChatCall) -> Piece | None:
    return await diff(call, {"task": await _meant(call)})


async def typed_undo(call: ChatCall) -> None:
    await undo(call, {"task": await _meant(call)})


async def _meant(call: ChatCall) -> str:
    """The task that the command names, or else the last that changed files. Only of this conversation."""
    jobs = await call.bot.desk.jobs.latest_in(call.conversation.key, _TASKS_SEARCHED)
    if not call.text:
        found = [job for job in jobs if job.status == "running" or (job.report and job.report.changed_files)][
            :1
        ]
    else:
        found = [job for job in jobs if job.id.startswith(call.text)]
    if len(found) != 1:
        which = (
            f"No single task here has the id {call.text[:40]}."
            if call.text
            else "No task here has changed files."
        )
        raise UsageError(which, "/tasks lists them.")
    if found[0].is_open:
        raise UsageError("That task has not ended.", "Wait for it, /cancel it, or name another from /tasks.")
    return found[0].id


async def diff(call: ChatCall, details: Mapping[str, Any]) -> Piece | None:
    with _task(call, details) as (store, record):
        patch = await changes.diff(store, record)
    if len(patch) <= _DIFF_IN_A_MESSAGE:
        return pre(patch.decode(errors="replace").rstrip("\n"), "diff") or "Nothing changed."
    _send_file(call, f"{details['task']}.diff", patch, instead=f"diff {details['task']}")
    return None


async def page(call: ChatCall, details: Mapping[str, Any]) -> None:
    from longrein._tasks.views.page import page_of

    with _task(call, details) as (store, record):
        content = await page_of(store, record, secrets=call.bot.settings.secrets)
    _send_file(call, f"task-{details['task']}.html", content, instead=f"show {details['task']} --html FILE")


async def undo(call: ChatCall, details: Mapping[str, Any]) -> None:
    everything = bool(details.get("all"))

    async def include(change: Change, all_asked: Sequence[str]) -> bool:
        return everything

    try:
        with _task(call, details) as (store, record):
            undone = await changes.undo(store, record, include=include)
    except LongreinError as error:
        call.reply(
            describe_error(error), [Offer("Try again", "undo", details)] if error.code == "busy" else ()
        )
        return
    done = {"Restored": undone.restored, "Deleted": undone.deleted}
    rows = [f"{verb} {listing(paths, _FILES_NAMED)}." for verb, paths in done.items() if paths]
    if undone.kept:
        kept = f"Left as they are, since a command or you changed them: {listing(undone.kept, _FILES_NAMED)}."
        offers = [] if everything else [Offer("Undo these too", "undo", {**details, "all": True})]
        call.reply(lines(*rows, kept), offers)
    else:
        call.reply(lines(bold("↩️ Undone."), *rows))


async def apply(call: ChatCall, details: Mapping[str, Any]) -> None:
    async def step(store: TaskStore, record: Record) -> Piece:
        applied = await handoff.apply(store, record)
        left_out = handoff.about_left_out(applied.left_out, record.report.worktree)
        if not applied.files:
            return lines("Nothing to apply.", left_out)
        differs = "" if applied.as_verified else "Your tree differs from what the task ended with: /verify"
        return lines(
            bold("Applied."), listing(applied.files, _FILES_NAMED), applied.warning, left_out, differs
        )

    await _settle_branch(call, details, step)


async def discard(call: ChatCall, details: Mapping[str, Any]) -> None:
    async def step(store: TaskStore, record: Record) -> Piece:
        await handoff.discard(store, record, force=bool(details.get("force")))
        return "Discarded."

    await _settle_branch(call, details, step)


async def propose(call: ChatCall, details: Mapping[str, Any]) -> None:
    async def step(store: TaskStore, record: Record) -> Piece:
        proposed = await handoff.propose(store, record)
        return lines(f"Pull request: {proposed.url}", handoff.about_left_out(proposed.left_out, None))

    await _settle_branch(call, details, step)


async def _settle_branch(
    call: ChatCall, details: Mapping[str, Any], step: Callable[[TaskStore, Record], Awaitable[Piece]]
) -> None:
    """The step takes the whole branch, so its button must stand under the verdict of its last change."""
    with _task(call, details) as (store, record):
        on_branch = store.on_branch(record.report.branch) if record.report.branch else []
        last = next((task.report for task in on_branch if task.report.changed_files), record.report)
        if last.id != record.report.id:
            text = "A later task changed that branch too, so nothing was done. These are for all of its work:"
            call.reply(lines(text, describe_outcome(last)), landing_offers(last.id))
            return
        try:
            call.reply(await step(store, record))
        except LongreinError as error:  # The press has used the buttons up, so it comes with new ones.
            offers = landing_offers(last.id)
            if error.code == "hand-edits":
                error.remedy = "Apply them, or discard them too."
                offers.append(Offer("Discard anyway", "discard", {"task": last.id, "force": True}))
            call.reply(describe_error(error), offers)


def _send_file(call: ChatCall, name: str, content: bytes, *, instead: str) -> None:
    if len(content) > _FILE_LIMIT:
        raise LongreinError(f"{name} is over 45 MB.", f"Use `longrein tasks {instead}`.")
    call.send_file(name, content)


@contextlib.contextmanager
def _task(call: ChatCall, details: Mapping[str, Any]) -> Iterator[tuple[TaskStore, Record]]:
    with State(call.bot.state) as state:
        store = TaskStore(state)
        yield store, store.get(details["task"])

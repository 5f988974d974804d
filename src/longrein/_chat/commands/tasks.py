"""/cancel, /clear, /tasks and /verify, and the buttons of a task."""

from collections.abc import Mapping
from typing import Any

from longrein._chat.buttons import Offer
from longrein._chat.context import Call
from longrein._chat.reports import describe_verification
from longrein._chat.rich import Piece, bold, code, line, lines, pre
from longrein._core.errors import LongreinError
from longrein._core.text import counted, listing
from longrein._git.repository import existing_folder
from longrein._git.trees import Change
from longrein._service.service import end_sessions
from longrein._tasks import changes
from longrein._tasks.state import State
from longrein._tasks.store import Store
from longrein.verify._api import check_folder
from longrein.verify._options import Options

_LISTED = 10
_DIFF_IN_A_MESSAGE = 3500
_FILE_LIMIT = 45 * 1024 * 1024


async def cancel(call: Call) -> Piece | None:
    jobs = await call.bot.desk.jobs.open_in(call.conversation.key)
    if by_id := call.text.lower() not in ("", "all"):
        chosen = [job for job in jobs if job.id.startswith(call.text)][:1]
        if not chosen:
            return f"No open task here has the id {call.text[:40]}. /tasks lists them."
    else:
        chosen = jobs if call.text else jobs[:1]
    for job in reversed(chosen):  # Or the next would start as the first stops.
        await call.bot.desk.jobs.stop(job.id)
    if not by_id and _stop_commands(call):
        return "⏹ Stopped."
    return None if chosen else "Nothing is running here."  # A stopped task says so itself.


async def clear(call: Call) -> Piece:
    bot, conversation = call.bot, call.conversation
    project = conversation.require_project()
    key = conversation.session_key(project)
    jobs = await bot.desk.jobs.open_in(conversation.key)
    for job in jobs:
        if job.status == "running":
            await bot.desk.jobs.stop(job.id)
    _stop_commands(call)
    conversation.start_afresh(project, call.incoming.key)
    await bot.desk.sessions.clear(key)
    bot.background.start(end_sessions(bot.runner))
    queued = sum(job.status == "queued" for job in jobs)
    return lines(
        "Cleared. Your next message starts a new session.",
        f"Still queued: {counted(queued, 'message')}. /cancel all drops them." if queued else "",
    )


async def stop(call: Call, details: Mapping[str, Any]) -> Piece | None:
    return None if await call.bot.desk.jobs.stop(details["job"]) else "That task has ended already."


async def latest(call: Call) -> Piece:
    rows = []
    for job in await call.bot.desk.jobs.latest_in(call.conversation.key, _LISTED):
        report = job.report
        changed = report and report.status == "completed" and report.changed_files
        outcome = (
            job.status if report is None else report.verdict or "not verified" if changed else report.status
        )
        rows.append(line(code(job.id), " ", bold(outcome), f" {job.title}"))
    return lines(*rows) or "No tasks here yet."


async def verify(call: Call) -> Piece:
    settings = call.bot.settings
    options = Options(
        everything=call.text.lower() == "all",
        confine=settings.config.confine,
        timeout=settings.limits.timeout,
        state=call.bot.state,
    )
    project = call.conversation.require_project()
    verification = await check_folder(existing_folder(project.path), None, options)
    return describe_verification(verification, "your tree, not the task's branch" if project.worktree else "")


async def diff(call: Call, details: Mapping[str, Any]) -> Piece | None:
    with State(call.bot.state) as state:
        patch = await changes.diff(Store(state), Store(state).get(details["task"]))
    if len(patch) <= _DIFF_IN_A_MESSAGE:
        return pre(patch.decode(errors="replace").rstrip("\n"), "diff") or "Nothing changed."
    if len(patch) > _FILE_LIMIT:
        raise LongreinError("The diff is over 45 MB.", f"Use `longrein tasks diff {details['task']}`.")
    call.send_file(f"{details['task']}.diff", patch)
    return None


async def undo(call: Call, details: Mapping[str, Any]) -> Piece | None:
    async def include(change: Change) -> bool:
        return bool(details.get("all"))

    try:
        with State(call.bot.state) as state:
            undone = await changes.undo(Store(state), Store(state).get(details["task"]), include=include)
    except LongreinError as error:
        call.reply(f"⚠️ {error}", [Offer("Try again", "undo", details)] if error.code == "busy" else ())
        return None
    done = {"Restored": undone.restored, "Deleted": undone.deleted}
    rows = [f"{verb} {listing(paths, 20)}." for verb, paths in done.items() if paths]
    if not undone.kept:
        return lines(bold("↩️ Undone."), *rows)
    kept = f"Left as they are, since a command or you changed them: {listing(undone.kept, 20)}."
    call.reply(
        lines(*rows, kept),
        () if details.get("all") else [Offer("Undo these too", "undo", {**details, "all": True})],
    )
    return None


def _stop_commands(call: Call) -> bool:
    background = call.bot.background
    keys = [k for k in background.keys() if isinstance(k, tuple) and k[:2] == ("command", str(call.place))]  # noqa: SIM118
    for key in keys:
        background.cancel(key)
        call.bot.store.rows("UPDATE inbox SET incoming = NULL WHERE key = ?", key[2])
    return bool(keys)

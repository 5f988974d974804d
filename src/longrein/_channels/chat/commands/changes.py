"""What can be done with a task's change: the buttons under its report, /diff and /undo."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.reports import describe_error, describe_outcome, landing_offers
from longrein._channels.chat.render.rich import Piece, bold, lines, pre
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._git.trees import Change
from longrein._tasks.model.report import Report
from longrein._tasks.views.phrases import about_left_out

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
    jobs = await call.bot.tasks.latest_in(call.conversation.key, _TASKS_SEARCHED)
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
    patch = await call.bot.tasks.diff(details["task"])
    if len(patch) <= _DIFF_IN_A_MESSAGE:
        return pre(patch.decode(errors="replace").rstrip("\n"), "diff") or "Nothing changed."
    _send_file(call, f"{details['task']}.diff", patch, instead=f"diff {details['task']}")
    return None


async def page(call: ChatCall, details: Mapping[str, Any]) -> None:
    content = await call.bot.tasks.page(details["task"], secrets=call.bot.settings.secrets)
    _send_file(call, f"task-{details['task']}.html", content, instead=f"show {details['task']} --html FILE")


async def undo(call: ChatCall, details: Mapping[str, Any]) -> None:
    everything = bool(details.get("all"))

    async def include(change: Change, all_asked: Sequence[str]) -> bool:
        return everything

    try:
        undone = await call.bot.tasks.undo(details["task"], include=include)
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
    async def step(report: Report) -> Piece:
        applied = await call.bot.tasks.apply(report.id)
        left_out = about_left_out(applied.left_out, report.worktree)
        if not applied.files:
            return lines("Nothing to apply.", left_out)
        differs = "" if applied.as_verified else "Your tree differs from what the task ended with: /verify"
        return lines(
            bold("Applied."), listing(applied.files, _FILES_NAMED), applied.warning, left_out, differs
        )

    await _settle_branch(call, details, step)


async def discard(call: ChatCall, details: Mapping[str, Any]) -> None:
    async def step(report: Report) -> Piece:
        await call.bot.tasks.discard(report.id, force=bool(details.get("force")))
        return "Discarded."

    await _settle_branch(call, details, step)


async def propose(call: ChatCall, details: Mapping[str, Any]) -> None:
    async def step(report: Report) -> Piece:
        proposed = await call.bot.tasks.propose(report.id)
        return lines(
            f"Pull request: {proposed.url}",
            f"Not ready: {proposed.doubt}." * bool(proposed.doubt),
            about_left_out(proposed.left_out, None),
        )

    await _settle_branch(call, details, step)


async def _settle_branch(
    call: ChatCall, details: Mapping[str, Any], step: Callable[[Report], Awaitable[Piece]]
) -> None:
    """The step takes the whole branch, so its button must stand under the verdict of its last change."""
    last = await call.bot.tasks.last_change_on_its_branch(details["task"])
    if last.id != details["task"]:
        text = "A later task changed that branch too, so nothing was done. These are for all of its work:"
        call.reply(lines(text, describe_outcome(last)), landing_offers(last.id))
        return
    try:
        call.reply(await step(last))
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

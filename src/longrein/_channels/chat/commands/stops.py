"""/cancel, /clear and the Stop button."""

from collections.abc import Mapping, Sequence
from typing import Any

from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.reports import STOPPED
from longrein._channels.chat.render.rich import Piece, lines
from longrein._channels.chat.status import shown_statuses
from longrein._core.text import counted
from longrein._service.service import end_sessions
from longrein._tasks.model.standing import Standing


async def cancel(call: ChatCall) -> Piece | None:
    jobs = await call.bot.tasks.open_in(call.conversation.key)
    if call.text.lower() not in ("", "all"):
        if await _stop(call, [job for job in jobs if job.id.startswith(call.text)][:1]):
            return None  # A stopped task says so itself.
        return f"No open task here has the id {call.text[:40]}. /tasks lists them."
    stopped_a_task = await _stop(call, jobs if call.text else jobs[:1])
    if call.bot.cancel_slow_commands(call.place):
        return STOPPED
    return None if stopped_a_task else "Nothing is running here."


async def clear(call: ChatCall) -> Piece:
    bot, conversation = call.bot, call.conversation
    project = conversation.require_project()
    jobs = await bot.tasks.open_in(conversation.key)
    await _stop(call, [job for job in jobs if job.status == "running"])
    bot.cancel_slow_commands(call.place)
    await bot.sessions.clear(conversation.session_key(project))
    conversation.start_afresh(project, call.incoming.key)
    bot.background.start(end_sessions(bot.runner))
    queued = sum(job.status == "queued" for job in jobs)
    return lines(
        "Cleared. Your next message starts a new session.",
        f"Still queued: {counted(queued, 'message')}. /cancel all drops them." if queued else "",
    )


async def pressed(call: ChatCall, details: Mapping[str, Any]) -> Piece | None:
    if shown_statuses(call.bot).get(details["task"]) != call.incoming.message_id:
        call.bot.outbox.delete(call.place, call.incoming.message_id)  # A copy that was never confirmed.
    return None if await call.bot.tasks.cancel(details["task"]) else "That task has ended already."


async def _stop(call: ChatCall, jobs: Sequence[Standing]) -> bool:
    """Whether there were any. A message that is handled again stops only what it chose the first time."""
    if (tasks := call.bot.inbox.targets(call.incoming)) is None:
        call.bot.inbox.aim(call.incoming, tasks := [job.id for job in jobs])
    for task in reversed(tasks):  # Or the next would start as the first stops.
        await call.bot.tasks.cancel(task)
    return bool(tasks)

"""/plan and the buttons under a plan. Until one of those is pressed, each message amends the plan."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from longrein._channels.chat import turns
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.rich import Piece
from longrein._core.errors import UsageError
from longrein._tasks.model.plans import carrying_out

_STALE = "That is no longer the last thing said in this session. Send /plan for a new one."


async def plan(call: ChatCall) -> Piece | None:
    if not call.text:
        return "Send /plan and the task. The agent only reads and proposes, until you approve."
    if (project := call.conversation.require_project()).access == "readonly":
        raise UsageError(f"{project.name} is readonly, so no plan could be carried out.", "Just ask.")
    call.conversation.set_planning(is_on=True)
    await turns.submit(call, replace(call.incoming, text=call.text))
    return None


async def carry_out(call: ChatCall, details: Mapping[str, Any]) -> Piece | None:
    if await turns.is_queued(call, call.incoming):
        return None
    if not (await _is_the_last(call, details) and (spec := await call.bot.tasks.spec(details["task"]))):
        return _STALE
    call.conversation.set_planning(is_on=False)
    await turns.submit(call, replace(call.incoming, text=carrying_out(spec).prompt), may_steer=False)
    return None


async def amend(call: ChatCall, details: Mapping[str, Any]) -> Piece:
    if not await _is_the_last(call, details):
        return _STALE
    call.conversation.set_planning(is_on=True)
    return "Send what should be different."


async def drop(call: ChatCall, details: Mapping[str, Any]) -> Piece:
    if not await _is_the_last(call, details):
        return _STALE
    call.conversation.set_planning(is_on=False)
    return "The plan is dropped. Your next message is an ordinary task."


async def _is_the_last(call: ChatCall, details: Mapping[str, Any]) -> bool:
    session = call.conversation.session_key(call.conversation.require_project())
    jobs = await call.bot.tasks.latest_in(call.conversation.key, 50)
    return next((j.id for j in jobs if j.session_key == session and not j.joined), None) == str(
        details["task"]
    )

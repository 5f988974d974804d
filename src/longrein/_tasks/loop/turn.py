"""One turn of an agent's, followed to its end or stopped at the task's budget."""

import asyncio
from collections.abc import Sequence

from longrein._core.concurrency import abandon, first_of, settled, uninterrupted
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.model.events import Emit, MessageAdded
from longrein._tasks.model.limits import BudgetMeter
from longrein.agents import AgentError, Image, Session, TurnCompleted
from longrein.agents._internal import UsageUpdated

_CANCEL_GRACE = 10.0


async def take_turn(
    session: Session, prompt: str, images: Sequence[Image], meter: BudgetMeter, emit: Emit
) -> None:
    """Raises unless the turn completed."""
    listening = asyncio.create_task(_listen(session, prompt, images, meter, emit))
    try:
        await first_of(listening, meter.overrun)
    finally:
        if not listening.done():
            await uninterrupted(_cancel(session, listening))
    if meter.overrun.done():  # Also if the agent got to its end before the cancel did.
        raise meter.closing_overrun or meter.overrun.result()
    end = listening.result()
    if end.error:
        raise AgentError(end.error.message, code=end.error.code)
    if end.status == "cancelled":
        raise asyncio.CancelledError


async def steer(session: Session, recorder: Recorder, text: str) -> bool:
    pass_on = getattr(session, "steer", None)
    if is_taken := bool(pass_on and await pass_on(text)):
        recorder.emit(MessageAdded(text=text))
    return is_taken


async def _listen(
    session: Session, prompt: str, images: Sequence[Image], meter: BudgetMeter, emit: Emit
) -> TurnCompleted:
    end = None
    async for event in session.send(prompt, images=images):
        meter.see(event)
        if isinstance(event, TurnCompleted):
            end = event
        if not isinstance(event, UsageUpdated):
            emit(event)
    if end is None:
        raise AgentError(
            "The agent's turn had no end.", "Report this to its adapter's author.", code="protocol"
        )
    return end


async def _cancel(session: Session, listening: asyncio.Task[TurnCompleted]) -> None:
    """Go on listening meanwhile, so that the turn's text and usage are not lost."""
    await asyncio.sleep(0)  # The turn must have begun before it can be cancelled.
    await session.cancel()
    await settled(listening, _CANCEL_GRACE)
    await abandon(listening)

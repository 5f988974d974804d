"""One call for one message."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein._core.concurrency import call
from longrein._core.disk.state import state_folder
from longrein._core.values import Reason, Usage
from longrein.agents._model.contract import (
    IDLE_TIMEOUT,
    TOTAL_TIMEOUT,
    Access,
    Agent,
    AgentError,
    SessionOptions,
)
from longrein.agents._model.events import Notice, TextDelta, TurnCompleted
from longrein.agents._registry import choose, default_agent, get_agent
from longrein.agents._session import ledger
from longrein.agents._session.driver import out_of_time


@dataclass(frozen=True, kw_only=True)
class ChatReply:
    """What `chat` returns. Give its `session_id` to the next call to go on."""

    text: str
    session_id: str | None
    usage: Usage
    refused: tuple[str, ...] = ()
    notices: tuple[Reason, ...] = ()
    """Among them, that a session was lost and has been replaced."""


async def chat(
    message: str,
    *,
    session_id: str | None = None,
    agent: str | Agent | None = None,
    model: str | None = None,
    project: str | os.PathLike[str] | None = None,
    access: Access = "readonly",
    timeout: float = TOTAL_TIMEOUT,
    idle_timeout: float = IDLE_TIMEOUT,
    allowed_tools: Sequence[str] | None = None,
    on_chunk: Callable[[str], Awaitable[None] | None] | None = None,
    min_chunk_size: int = 1,
) -> ChatReply:
    """Send one message and return the answer. Raises `AgentError` if the agent cannot finish.

    `on_chunk` gets all the text as it comes, in pieces of at least `min_chunk_size` but for the last.
    Without a `project`, a session goes on where it began.
    """
    chosen, model = choose(agent, model)
    if chosen is None and session_id and (owner := ledger.agent_of(state_folder(), session_id)):
        chosen = get_agent(owner)
    chosen = chosen or default_agent(model)
    began = ledger.LedgerEntry(state_folder(), chosen.name, session_id).folder if session_id else None
    options = SessionOptions(
        project=Path(project or began or "."),
        access=access,
        model=model,
        session_id=session_id,
        timeout=timeout,
        idle_timeout=idle_timeout,
        allowed_tools=allowed_tools,
    )
    pending: list[str] = []
    size, deadline = 0, time.monotonic() + timeout
    notices = []
    async with chosen.open(options) as session:
        async for event in session.send(message):
            if isinstance(event, Notice):
                notices.append(Reason(code=event.code, message=event.message))
            elif isinstance(event, TextDelta) and on_chunk:
                pending.append(event.text)
                size += len(event.text)
            if on_chunk and size and (size >= min_chunk_size or isinstance(event, TurnCompleted)):
                delivery = call(on_chunk, "".join(pending), may_block=False)
                try:
                    await asyncio.wait_for(delivery, max(deadline - time.monotonic(), 1))
                except TimeoutError:
                    raise out_of_time(timeout) from None
                pending, size = [], 0
            if isinstance(event, TurnCompleted):
                end = event
    if end.error:
        raise AgentError(end.error.message, code=end.error.code)
    return ChatReply(
        text=end.text, session_id=session.id, usage=end.usage, refused=end.refused, notices=tuple(notices)
    )

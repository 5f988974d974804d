"""/memory and /remember."""

from collections.abc import Callable
from typing import TypeVar

from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.rich import Piece, bold, code, line, lines, paragraphs
from longrein._core.errors import UsageError
from longrein._core.text import counted, one_line
from longrein._git.repository import project_of
from longrein._tasks.memory.source import user_sources
from longrein.memory import Memory
from longrein.memory._internal import is_pinned, syncing, with_memory

_T = TypeVar("_T")

_HITS = 5


async def search(call: ChatCall) -> Piece:
    root, state = await project_of(call.conversation.require_project().path), call.bot.state
    async with syncing(root, state, user_sources(state, call.bot.settings.config.memory_sources)) as sync:
        await sync.ready()
    if not call.text:
        counts = (await _using(call, Memory.counts)).items()
        held = ", ".join(f"{source}: {counted(count, 'item')}" for source, count in counts if count)
        return lines(held or "The memory is empty.", "Search it with /memory WORDS.")
    hits = await _using(call, lambda memory: memory.search(call.text, _HITS))
    found = (
        lines(
            "" if hit.text.startswith(hit.title) else bold(hit.title[:120]),
            one_line(hit.text, 400),
            line(code(hit.id), " (pinned)" * is_pinned(hit.source, hit.metadata)),
        )
        for hit in hits
    )
    return paragraphs(*found) or "Nothing in the memory matches that."


async def remember(call: ChatCall) -> Piece:
    if not (text := call.text or call.incoming.quoted):
        raise UsageError("There is nothing to remember.", "Write it after /remember, or reply to a message.")
    return line("Remembered as ", code((await _using(call, lambda memory: memory.add(text))).id))


async def _using(call: ChatCall, function: Callable[[Memory], _T]) -> _T:
    root = await project_of(call.conversation.require_project().path)
    return await with_memory(root, call.bot.state, function)

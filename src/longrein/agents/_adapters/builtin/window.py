"""Keeping a long history inside the model's context window."""

import json
from collections.abc import Sequence
from dataclasses import replace

from longrein import ai
from longrein._core.text import from_longrein, listing, shorten

CHARACTERS_PER_TOKEN = 3
_IMAGE_SIZE = 1600 * CHARACTERS_PER_TOKEN
_PROMPTS_KEPT = 4


def fitted(messages: Sequence[ai.Message], budget: int) -> list[ai.Message]:
    """At most about `budget` characters: a note takes the place of the oldest steps.

    They go half a budget at a time, so that most requests start as the last one did, and hit its cache.
    """
    messages = [_trimmed(message, budget // 3) for message in messages]
    sizes = [*map(size, messages)]
    start = total = newest = 0
    for index, message in enumerate(messages):
        total += sizes[index]
        newest = newest if message.role == "tool" else index
        if total > budget * 3 // 4:  # The rest is for the note.
            while start < newest and (total > budget * 3 // 8 or messages[start].role == "tool"):
                total -= sizes[start]
                start += 1
    return [_note(messages[:start], budget // 4), *messages[start:]] if start else messages


def size(message: ai.Message) -> int:
    return sum(map(_size_of, message.parts))


def _size_of(part: object) -> int:
    match part:
        case ai.Text(text=text) | ai.Reasoning(text=text) | ai.ToolResult(content=text):
            return len(text.encode(errors="replace"))  # Beyond ASCII, a character takes more tokens.
        case ai.ToolCall(arguments=arguments):
            return len(json.dumps(arguments))
    return _IMAGE_SIZE


def _trimmed(message: ai.Message, limit: int) -> ai.Message:
    if message.role != "tool":
        return message
    results = [part for part in message.parts if isinstance(part, ai.ToolResult)]
    if sum(len(result.content) for result in results) <= limit:
        return message
    share = max(limit // len(results), 200)
    return replace(message, parts=[replace(part, content=shorten(part.content, share)) for part in results])


def _note(dropped: Sequence[ai.Message], limit: int) -> ai.Message:
    """What must outlast the cut: what the user asked for, and which files were changed."""
    parts = [part for message in dropped for part in message.parts]
    done = {part.call_id for part in parts if isinstance(part, ai.ToolResult) and not part.is_error}
    changed = {
        str(part.arguments.get("path")): None
        for part in parts
        if isinstance(part, ai.ToolCall) and part.name in ("edit", "write") and part.id in done
        if not isinstance(part.arguments, str)
    }
    prompts = [message.text for message in dropped if message.role == "user"]
    kept = [*prompts[:1], *prompts[1:][-_PROMPTS_KEPT:]]
    told = "The start of this conversation is left out to save room. Read files again if you need them."
    told += f"\nYou changed: {listing([*reversed(changed)], 100)}." if changed else ""
    told += "\nThe user's first and latest messages from that part follow."
    share = max(limit // max(len(kept), 1), 200)
    return ai.Message.user(from_longrein(told) + "\n\n".join(shorten(prompt, share) for prompt in kept))

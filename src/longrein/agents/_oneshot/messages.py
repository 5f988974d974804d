"""A conversation as one prompt."""

import json
from collections.abc import Iterable, Mapping

from longrein._core.errors import UsageError
from longrein._core.text import counted

_KEPT_ROLES = ("system", "developer")


def flatten_messages(
    messages: Iterable[Mapping[str, object]], *, last: int = 20, max_chars: int = 4000
) -> str:
    """Chat messages as one prompt. Each has a `role` and a `content`, which is text or a list of parts.

    System messages are kept whole. Of the others the `last` are kept, each cut to `max_chars`. Every cut
    is marked. A lone user message comes back without a label.
    """
    if last < 1 or max_chars < 1:
        raise UsageError("last and max_chars must be at least 1.", "Raise them.")
    spoken = []
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or not isinstance(role := message.get("role"), str):
            raise UsageError(f"Message {number} has no role.", 'Write {"role": "user", "content": "…"}.')
        calls = "\n[tool calls left out]" if message.get("tool_calls") else ""
        spoken.append((role, _text(message.get("content")) + calls))
    system = [(role, text) for role, text in spoken if role in _KEPT_ROLES]
    others = [(role, _cut(text, max_chars)) for role, text in spoken if role not in _KEPT_ROLES]
    if [role for role, _ in spoken] == ["user"]:
        return others[0][1]
    gap = [f"[{counted(len(others) - last, 'earlier message')} left out]"] if len(others) > last else []
    return "\n\n".join([*map(_labelled, system), *gap, *map(_labelled, others[-last:])])


def _labelled(message: tuple[str, str]) -> str:
    return f"[{message[0].capitalize()}]\n{message[1]}"


def _cut(text: str, limit: int) -> str:
    return (
        text
        if len(text) <= limit
        else f"{text[:limit]}\n[{counted(len(text) - limit, 'character')} left out]"
    )


def _text(content: object) -> str:
    match content:
        case None:
            return ""
        case str(text) | {"text": str(text)}:
            return text
        case {"type": str(kind)}:
            return f"[{kind} left out]"
        case list() | tuple():
            return "\n".join(map(_text, content))
    return json.dumps(content, ensure_ascii=False, default=str)

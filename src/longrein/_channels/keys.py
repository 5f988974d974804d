"""Keeping apart the ids of channels that share a table: of conversations, messages and people."""

import hashlib

from longrein._tasks.model.request import ID_LENGTH

_UNNAMED = "telegram"
"""Its keys were stored, and given to plugins, before there was a second channel. None of them has a colon."""


def qualified(channel: str, key: str) -> str:
    return key if channel == _UNNAMED else f"{channel}:{key}"


def unqualified(key: str) -> tuple[str, str]:
    """The channel, and its own key."""
    channel, is_named, own = key.partition(":")
    return (channel, own) if is_named else (_UNNAMED, key)


def job_id(message_key: str) -> str:
    """The same for a message that is handled again after a crash."""
    return hashlib.sha256(message_key.encode()).hexdigest()[:ID_LENGTH]

"""Putting together what the user sent as one: an album, or a long paste that the app cut up."""

import itertools
from collections.abc import Container, Sequence
from dataclasses import replace

from longrein._channels.chat.messenger import Incoming

_SENT_TOGETHER = 3
"""Seconds between two parts of a paste, at most."""
_DROPPED_AT_A_CUT = 300
"""Characters of white space and markup that an app may have counted, and then not sent."""


def may_go_on(message: Incoming) -> bool:
    return message.album is not None or message.room_left is not None


def parts_of_first(waiting: Sequence[Incoming], commands: Container[str]) -> tuple[list[Incoming], bool]:
    """The first message with those that continue it, and whether more of them may still come."""
    parts = [waiting[0]]
    for message in waiting[1:]:
        if message.sender == parts[0].sender and message.kind == "message":
            if not _continues(parts[-1], message, commands):
                return parts, False
            parts.append(message)
    return parts, may_go_on(parts[-1])


def joined(parts: Sequence[Incoming]) -> Incoming:
    text = parts[0].text
    for before, part in itertools.pairwise(parts):
        # An app that cuts at a line's end drops that; one that cuts at the limit drops nothing.
        text += ("\n" if text and part.text and before.room_left != 0 else "") + part.text
    return replace(parts[0], text=text, uploads=tuple(upload for part in parts for upload in part.uploads))


def _continues(last: Incoming, message: Incoming, commands: Container[str]) -> bool:
    if last.album is not None:
        return message.album == last.album
    if last.room_left is None or message.uploads or message.sent_at - last.sent_at > _SENT_TOGETHER:
        return False
    if message.command in commands and "\n" not in message.text:
        return False
    return len(message.text) + _DROPPED_AT_A_CUT > last.room_left  # An app cuts only what does not fit.

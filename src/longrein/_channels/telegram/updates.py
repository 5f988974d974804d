"""Telegram's updates as what any messenger would deliver."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from longrein._channels.chat.messenger import Incoming, Place, Upload
from longrein._channels.telegram.splitter import units
from longrein._core.tables import table, tables
from longrein._core.text import one_line, well_formed

NAME = "telegram"
KINDS = ("message", "edited_message", "callback_query")

_COMMAND = re.compile(r"/([A-Za-z0-9_]{1,32})(?:@(\w+))?(?:\s|$)")
_MESSAGE_LIMIT = 4096
_UNSUPPORTED = {
    "sticker": "a sticker",
    "animation": "an animation",
    "video": "a video",
    "video_note": "a video",
    "location": "a location",
    "contact": "a contact",
    "poll": "a poll",
    "dice": "dice",
    "story": "a story",
    "game": "a game",
    "checklist": "a checklist",
    "paid_media": "paid media",
    "rich_message": "a rich message",
}


def parse(update: Mapping[str, Any], username: str) -> Incoming | None:
    """None for what is not addressed to the bot, such as a member joining."""
    press = table(update, "callback_query")
    message = table(press, "message") or table(update, "message") or table(update, "edited_message")
    sender, chat = table(press or message, "from"), table(message, "chat").get("id")
    if not (isinstance(sender.get("id"), int) and isinstance(chat, int)):
        return None
    if message.get("is_automatic_forward") and not press:  # A linked channel's post: no member wrote it.
        return None
    # In General, the thread id is that of a chain of replies, and cannot be sent to.
    topic = _text(message, "message_thread_id") if message.get("is_topic_message") else None
    incoming = Incoming(
        kind="message",
        key=_key(update, message, press),
        place=Place(NAME, str(chat), topic or None),
        sender=str(sender["id"]),
        message_id=_text(message, "message_id") or "0",
        sent_at=message.get("date", 0),
    )
    if press:
        return replace(incoming, kind="press", text=_text(press, "data"), press_id=_text(press, "id"))
    if "edited_message" in update:
        return replace(incoming, kind="edit") if "text" in message or "caption" in message else None
    unsupported = next((name for key, name in _UNSUPPORTED.items() if key in message), None)
    # An album is taken or refused as a whole, since any of its items may have the caption.
    if unsupported and not ("video" in message and "media_group_id" in message):
        return replace(incoming, kind="unsupported", text=unsupported)
    return _with_content(incoming, message, username)


def _key(update: Mapping[str, Any], message: Mapping[str, Any], press: Mapping[str, Any]) -> str:
    """Without the update's id, so that an "edit" that left the text as it was counts as the same message.

    Telegram reports one for changes that a bot cannot see. Only a message with no id goes by the update's.
    """
    number = message.get("message_id") or ["update", update.get("update_id")]
    text = _text(message, "text") or _text(message, "caption")
    identity = [message["chat"]["id"], number, message.get("date"), text, press.get("id")]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]


def _with_content(incoming: Incoming, message: Mapping[str, Any], username: str) -> Incoming | None:
    text, uploads = _text(message, "text") or _text(message, "caption"), tuple(_uploads(message))
    forwarded, earlier = "forward_origin" in message, table(message, "reply_to_message")
    command = None if uploads or forwarded else _COMMAND.match(text)
    if not (text or uploads) or (command and (command[2] or username).lower() != username.lower()):
        return None
    earlier = {} if "forum_topic_created" in earlier else earlier
    room = max(_MESSAGE_LIMIT - units(text), 0)
    return replace(
        incoming,
        text=text if command else _with_links(text, message),
        command=command[1].lower() if command else None,
        uploads=uploads,
        album=_text(message, "media_group_id") or None,
        # Telegram Desktop cuts at the best break in the second half of a message.
        room_left=room if room <= _MESSAGE_LIMIT // 2 and not uploads else None,
        forwarded=forwarded,
        replies_to=_text(earlier, "message_id") or None,
        quoted=_text(table(message, "quote"), "text") or _text(earlier, "text") or _text(earlier, "caption"),
    )


def _uploads(message: Mapping[str, Any]) -> Iterator[Upload]:
    largest_photo: Mapping[str, Any] = next(reversed(tables(message.get("photo"))), {})
    files = {
        "photo": largest_photo,
        **{kind: table(message, kind) for kind in ("document", "video", "voice", "audio")},
    }
    for kind, file in files.items():
        if file:
            name = one_line(re.split(r"[/\\]", _text(file, "file_name"))[-1][-100:]) or f"the {kind}"
            yield Upload(
                id=_text(file, "file_id"),
                name=name,
                is_speech=kind in ("voice", "audio"),
                size=file.get("file_size"),
            )


def _with_links(text: str, message: Mapping[str, Any]) -> str:
    """The addresses behind a message's words are not in its text."""
    entities = tables(message.get("entities") or message.get("caption_entities"))
    return "\n".join([text, *(_text(e, "url") for e in entities if e.get("type") == "text_link")])


def _text(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    return well_formed(str(value)) if isinstance(value, str | int) else ""

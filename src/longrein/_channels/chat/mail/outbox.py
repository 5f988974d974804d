"""What the bot says is stored first, and sent in order until it has arrived."""

import asyncio
import itertools
import json
import logging
import os
import time
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from longrein._channels.chat.buttons import Buttons, Offer
from longrein._channels.chat.messenger import Keyboard, Messenger, Place
from longrein._channels.chat.render.rich import Piece, Rich, italic, line
from longrein._channels.chat.store import ChatStore
from longrein._channels.errors import ChatClosedError, RefusedError, TryLaterError
from longrein._core.concurrency import Background, abandon, settled
from longrein._core.serialization import from_json, to_json

_LONGEST_WAIT = 30.0
_GRACE = 2.0
_REFUSED = "A message of mine could not be shown; `longrein tasks show` has each answer."
_MOST_MESSAGES = 5
_FILE_NAME = "message.txt"
_LONGEST_FILE = 10_000_000  # Characters, of at most four bytes each. Telegram takes 50 MB.
_BETWEEN_LOOKS = 0.25
_UNHURRIED = "key GLOB 'unhurried *'"
"""Such a row goes only when nothing else waits, and the chat has room."""
_SLOWEST = 6.0  # Some chats never say that they have room.

_log = logging.getLogger("longrein")


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """A message, a file, a new text for an earlier message, or the deletion of one."""

    place: Place
    text: Rich = field(default_factory=Rich)
    keyboard: Keyboard = ()
    reply_to: str | None = None
    file_name: str | None = None
    content: bytes = b""
    is_a_message: bool = False
    """The file stands for a long message."""
    replaces: str | None = None
    """The key of an earlier message."""
    deletes: str | None = None


class Outbox:
    """Each method takes a `key`. Whatever has the key of something earlier is not sent again."""

    def __init__(
        self,
        store: ChatStore,
        messengers: Mapping[str, Messenger],
        background: Background,
        secrets: Sequence[str],
    ) -> None:
        self._store = store
        self._messengers = messengers
        self._background = background
        self._secrets = secrets
        self._buttons = Buttons(store)

    def say(
        self,
        place: Place,
        text: Piece,
        *,
        key: str | None = None,
        offers: Sequence[Offer] = (),
        reply_to: str | None = None,
    ) -> None:
        """The key is that of the last part, which has the buttons. Past a few parts, it goes as a file."""
        key = key or os.urandom(8).hex()
        if self.has(key):
            return
        whole = self.safe(line(text)) or Rich("(empty)")
        parts = [Outgoing(place=place, text=part) for part in self._messengers[place.channel].split(whole)]
        if len(parts) > _MOST_MESSAGES:  # Two from the end, since a cut may fall within a verdict.
            parts = [parts[0], *_as_files(place, whole), *parts[-2:]]
        parts[0] = replace(parts[0], reply_to=reply_to)
        with self._store.transaction():
            for number, part in enumerate(parts[:-1], 1):
                self._put(f"{key}#{number}", part)
            keyboard = self._buttons.keyboard(place, [*map(self._safe_offer, offers)])
            self._put(key, replace(parts[-1], keyboard=keyboard))

    def send_file(self, place: Place, name: str, content: bytes, *, key: str) -> None:
        for secret in self._secrets:
            content = content.replace(secret.encode(), b"[secret]")
        self._put(key, Outgoing(place=place, file_name=name, content=content))

    def rewrite(self, place: Place, earlier: str, text: Rich, *, key: str) -> None:
        """Replace the last part of the message with the key `earlier`, and take its buttons away."""
        last_part = self._messengers[place.channel].split(self.safe(text))[-1]
        self._put(key, Outgoing(place=place, text=last_part, replaces=earlier))

    def delete(self, place: Place, message_id: str) -> None:
        self._put(f"delete {place.whole_chat} {message_id}", Outgoing(place=place, deletes=message_id))

    def has(self, key: str) -> bool:
        return bool(self._store.rows("SELECT 1 FROM outbox WHERE key = ?", key))

    def message_id(self, key: str) -> str | None:
        """None until it has been sent."""
        message_id: str | None = self._store.value("SELECT message_id FROM outbox WHERE key = ?", key)
        return message_id

    def is_waiting(self, place: Place) -> bool:
        return self._first(place.whole_chat, f"NOT {_UNHURRIED}") is not None

    def safe(self, text: Rich) -> Rich:
        for secret in self._secrets:
            text = text.replacing(secret, "[secret]")
        return text

    def resume(self, place: Place | None = None) -> None:
        """In that place's chat, or in all. What is for a messenger that is off goes on waiting."""
        query = "SELECT DISTINCT chat FROM outbox WHERE outgoing IS NOT NULL AND chat = coalesce(?, chat)"
        for (key,) in self._store.rows(query, place and str(place.whole_chat)):
            if (chat := Place.parse(key)).channel in self._messengers:
                self._background.start(self._drain(chat), key=("outbox", chat))

    def _safe_offer(self, offer: Offer) -> Offer:
        return replace(offer, label=self.safe(line(offer.label)).text.strip() or "…")

    def _put(self, key: str, outgoing: Outgoing) -> None:
        chat = outgoing.place.whole_chat
        insert = "INSERT OR IGNORE INTO outbox (key, chat, outgoing, at) VALUES (?, ?, ?, ?)"
        self._store.rows(insert, key, str(chat), json.dumps(to_json(outgoing)), time.time())
        self._background.start(self._drain(chat), key=("outbox", chat))

    def _first(self, chat: Place, condition: str) -> int | None:
        query = f"SELECT min(number) FROM outbox WHERE chat = ? AND outgoing NOT NULL AND {condition}"
        number: int | None = self._store.value(query, str(chat))
        return number

    async def _drain(self, chat: Place) -> None:
        messenger, sent_at = self._messengers[chat.channel], time.monotonic()
        while number := (urgent := self._first(chat, f"NOT {_UNHURRIED}")) or self._first(chat, _UNHURRIED):
            if not (urgent or messenger.has_room(chat) or time.monotonic() > sent_at + _SLOWEST):
                await asyncio.sleep(_BETWEEN_LOOKS)
                continue
            stored = self._store.value("SELECT outgoing FROM outbox WHERE number = ?", number)
            try:
                await self._deliver(number, from_json(Outgoing, json.loads(stored)))
                sent_at = time.monotonic()
            except ChatClosedError as error:
                _log.warning(
                    "Chat %s is closed, so its messages wait until someone writes there. %s", chat, error
                )
                return

    async def _deliver(self, number: int, outgoing: Outgoing) -> None:
        for attempt in itertools.count():
            try:
                await with_grace(self._send(number, outgoing))
                return
            except TryLaterError as error:
                _log.warning("A message to chat %s is delayed. %s", outgoing.place, error)
            await asyncio.sleep(min(0.25 * 2 ** min(attempt, 8), _LONGEST_WAIT))

    async def _send(self, number: int, outgoing: Outgoing) -> None:
        place, message_id = outgoing.place, None
        messenger = self._messengers[place.channel]
        try:
            if outgoing.deletes:
                await messenger.delete(place, outgoing.deletes)
            elif outgoing.file_name:
                message_id = await messenger.send_file(place, outgoing.file_name, outgoing.content)
            elif not outgoing.replaces:
                message_id = await messenger.send(place, outgoing.text, outgoing.keyboard, outgoing.reply_to)
            elif earlier := self.message_id(outgoing.replaces):
                await messenger.edit(place, earlier, outgoing.text, ())
        except RefusedError as error:
            _log.warning("Chat %s refused something. %s", place, error)
            if outgoing.is_a_message:
                self._send_in_parts(number, outgoing)
            elif not (outgoing.deletes or outgoing.replaces or self._tells_of_a_refusal(number)):
                self.say(place, f"{_REFUSED} {error}", key=f"refusal {os.urandom(8).hex()}")
        self._store.rows(
            "UPDATE outbox SET outgoing = NULL, message_id = ? WHERE number = ?", message_id, number
        )

    def _tells_of_a_refusal(self, number: int) -> bool:
        return bool(self._store.value("SELECT key LIKE 'refusal %' FROM outbox WHERE number = ?", number))

    def _send_in_parts(self, number: int, file: Outgoing) -> None:
        parts = self._messengers[file.place.channel].split(Rich(file.content.decode()))
        notice = f"This chat did not take the file, so its text follows in {len(parts):,} messages."
        with self._store.transaction():
            self.say(file.place, italic(notice), key=f"no file {number}")
            for count, part in enumerate(parts):
                self._put(f"unhurried {number} {count}", Outgoing(place=file.place, text=part))


def _as_files(place: Place, whole: Rich) -> list[Outgoing]:
    text = whole.plain()
    notice = f"This message has {len(text):,} characters, so all of it comes as a file. Then comes its end."
    pieces = (text[start : start + _LONGEST_FILE].encode() for start in range(0, len(text), _LONGEST_FILE))
    return [
        Outgoing(place=place, text=italic(notice)),
        *(Outgoing(place=place, file_name=_FILE_NAME, content=piece, is_a_message=True) for piece in pieces),
    ]


async def with_grace(sending: Coroutine[Any, Any, None]) -> None:
    """Cancelled, it gets a moment to finish: a message that is cut off in flight arrives unconfirmed."""
    task = asyncio.create_task(sending)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await settled(task, _GRACE)
        await abandon(task)
        raise

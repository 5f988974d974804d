"""A whole chat service, written from the contract alone. Its ids are no numbers, and sort in no order."""

import asyncio
import contextlib
import secrets
from dataclasses import dataclass, field
from typing import Annotated

from longrein._channels.chat.messenger import Incoming, Keyboard, Messenger, Place

ANN = "U:ann"
ROOM = Place("memory", "!room:a/b", "0017.50")


@dataclass(frozen=True, kw_only=True)
class Keys:
    token: Annotated[str | None, "What the service knows us by."] = field(default=None, repr=False)


@dataclass
class Shown:
    place: Place
    text: str
    keyboard: Keyboard = ()
    reply_to: str | None = None


class MemoryChat(Messenger):
    name = "memory"
    notified = (ROOM,)

    def __init__(self):
        self.shown = {}
        self._ids = []
        self._waiting = asyncio.Queue()

    def new_id(self):
        self._ids.append(f"m-{secrets.token_hex(4)}")
        return self._ids[-1]

    def write(self, text, **more):
        """As a user. Returns the message's id."""
        message_id, command = self.new_id(), text.split()[0][1:] if text.startswith("/") else None
        fields = {
            "kind": "message",
            "key": message_id,
            "place": ROOM,
            "sender": ANN,
            "message_id": message_id,
        }
        self._waiting.put_nowait(Incoming(text=text, command=command, **fields | more))
        return message_id

    async def arrivals(self):
        while True:
            yield [await self._waiting.get()]

    def admits(self, incoming):
        return incoming.sender in (ANN, "7")

    def precedes(self, message_id, other_id):
        return self._ids.index(message_id) < self._ids.index(other_id)

    async def send(self, place, text, keyboard, reply_to):
        self.shown[message_id := self.new_id()] = Shown(place, text.plain(), keyboard, reply_to)
        return message_id

    async def edit(self, place, message_id, text, keyboard):
        self.shown[message_id].text, self.shown[message_id].keyboard = text.plain(), keyboard

    async def delete(self, place, message_id):
        del self.shown[message_id]


service = MemoryChat()


def open_chat(runner):
    return contextlib.nullcontext(service)

"""The outbox on its real database, with a messenger whose pace the test decides."""

import asyncio
import contextlib

from channels.memory_chat import ROOM, MemoryChat

from longrein._channels.chat.mail.outbox import Outbox
from longrein._channels.chat.render.rich import Rich
from longrein._channels.chat.store import ChatStore
from longrein._core.concurrency import Background


class NarrowChat(MemoryChat):
    """It takes a line at a time and no files, and has room until it shows `room` messages."""

    room = 0

    def split(self, text):
        return [*map(Rich, text.text.split("\n"))]

    def has_room(self, place):
        return len(self.shown) < self.room

    async def showing(self, count):
        while len(self.shown) < count:
            await asyncio.sleep(0.01)
        return [one.text for one in self.shown.values()]


@contextlib.asynccontextmanager
async def outbox_of(state, *messengers):
    with contextlib.closing(ChatStore(state)) as store:
        async with Background() as background:
            outbox = Outbox(store, {one.name: one for one in messengers}, background, secrets=())
            outbox.resume()
            yield outbox


async def test_a_chat_that_takes_no_file_gets_it_all_behind_other_replies(tmp_path):
    chat, rows = NarrowChat(), [f"Row {number}" for number in range(6)]
    async with outbox_of(tmp_path, chat) as outbox:
        outbox.say(ROOM, "\n".join(rows))
        assert "follows in 6 messages" in (await chat.showing(5))[-1]
        chat.room = 7
        await chat.showing(7)
        outbox.say(ROOM, "Urgent")
        await chat.showing(8)

    chat.room = 100
    async with outbox_of(tmp_path, chat):
        assert (await chat.showing(12))[5:] == [*rows[:2], "Urgent", *rows[2:]]


async def test_what_waits_for_a_messenger_that_is_off_goes_once_it_is_on(tmp_path, caplog):
    chat = NarrowChat()
    async with outbox_of(tmp_path, chat) as outbox:
        outbox.say(ROOM, "Kept")
    async with outbox_of(tmp_path):
        await asyncio.sleep(0)
    assert (chat.shown, caplog.text) == ({}, "")
    async with outbox_of(tmp_path, chat):
        assert await chat.showing(1) == ["Kept"]

"""Taking each conversation's messages and presses in order, and seeing to it that each gets an answer."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace

from longrein._channels.chat import turns
from longrein._channels.chat.buttons import Buttons
from longrein._channels.chat.context import Bot, ButtonAction, ChatCall, Handler
from longrein._channels.chat.messenger import Incoming, Messenger, Place
from longrein._channels.chat.render.reports import describe_error
from longrein._channels.keys import qualified
from longrein._core.errors import LongreinError
from longrein._service.queue.database import DatabaseError

_RETRY = 2.0

_log = logging.getLogger("longrein")


class Router:
    """Of one messenger. What is stored for one that is off stays as it is."""

    def __init__(self, bot: Bot, messenger: Messenger, actions: Mapping[str, ButtonAction]) -> None:
        self._bot = bot
        self._messenger = messenger
        self._actions = actions

    def recover(self) -> None:
        """Take up what the last daemon left."""
        for incoming in self._bot.inbox.begun():
            if incoming.place.channel == self._messenger.name:
                what = f"/{incoming.command}" if incoming.command else "That button's work"
                text = f"{what} was interrupted by a restart, and was not run again."
                self._bot.outbox.say(incoming.place, text, key=f"interrupted {incoming.key}")
                self._bot.inbox.finish(incoming)
        self.resume()

    async def listen(self) -> None:
        messenger = self._messenger
        async with contextlib.aclosing(messenger.arrivals()) as batches:
            async for batch in batches:
                admitted = filter(messenger.admits, batch)
                await self._keep([replace(one, key=qualified(messenger.name, one.key)) for one in admitted])

    def resume(self) -> None:
        for conversation in self._bot.inbox.conversations():
            if Place.parse(conversation).channel == self._messenger.name:
                self._bot.background.start(self._work_through(conversation), key=("inbox", conversation))

    async def _keep(self, arrivals: Sequence[Incoming]) -> None:
        while True:
            try:
                self._bot.inbox.add(arrivals)
                return self.resume()
            except sqlite3.Error as error:
                _log.error("Cannot store messages, so they stay with %s: %s.", self._messenger.name, error)
                await asyncio.sleep(_RETRY)

    async def _work_through(self, conversation: str) -> None:
        while incoming := await self._bot.inbox.next_in(conversation, self._bot.commands):
            try:
                await self._handle(incoming)
            except (DatabaseError, sqlite3.Error) as error:
                _log.error("A message waits, since a database cannot be used: %s", error)
                await asyncio.sleep(_RETRY)

    async def _handle(self, incoming: Incoming) -> None:
        bot = self._bot
        if not self._messenger.admits(incoming):  # The config may have changed since it was stored.
            bot.inbox.finish(incoming)
            return
        bot.outbox.resume(incoming.place)
        if incoming.kind == "press":
            await self._handle_press(incoming)
        elif command := bot.commands.get(incoming.command or ""):
            await self._run(ChatCall(bot, incoming), command.handler, slow=command.slow)
        else:
            await self._run(ChatCall(bot, incoming), turns.take, slow=False)

    async def _handle_press(self, press: Incoming) -> None:
        bot = self._bot
        pressed = Buttons(bot.store).use(press)
        bot.background.start(self._acknowledge(press, "" if pressed else "This button is no longer valid."))
        if pressed is None or (action := self._actions.get(pressed.action)) is None:
            bot.inbox.finish(press)
            return
        # A press on an old or deleted message does not say which topic that was in.
        call = ChatCall(bot, replace(press, place=pressed.place))
        await self._run(call, lambda call: action.handler(call, pressed.details), slow=action.slow)

    async def _acknowledge(self, press: Incoming, text: str) -> None:
        with contextlib.suppress(LongreinError):
            await self._messenger.acknowledge(press.press_id or "", text)

    async def _run(self, call: ChatCall, handler: Handler, *, slow: bool) -> None:
        if slow:
            self._bot.start_slow_command(call.incoming, lambda: self._answer(call, handler, may_wait=False))
        else:
            await self._answer(call, handler, may_wait=True)

    async def _answer(self, call: ChatCall, handler: Handler, *, may_wait: bool) -> None:
        try:
            reply = await handler(call)
        except LongreinError as error:
            if may_wait and isinstance(error, DatabaseError):
                raise
            reply = describe_error(error)
        except Exception as error:
            _log.exception("A message could not be handled.")
            reply = describe_error(f"That failed with {type(error).__name__}. The log has more.")
        with self._bot.store.transaction():
            if reply is not None:
                call.reply(reply)
            self._bot.inbox.finish(call.incoming)

"""Deciding what a message or a press is, and seeing to it that each gets an answer."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Awaitable, Callable, Mapping
from difflib import get_close_matches

from longrein._chat import asking, turns
from longrein._chat.buttons import Buttons
from longrein._chat.channel import Incoming
from longrein._chat.context import Action, Bot, Call
from longrein._chat.inbox import Inbox
from longrein._chat.rich import Piece
from longrein._core.errors import LongreinError
from longrein._service.database import DatabaseError

_Work = Callable[[], Awaitable[Piece | None]]

_RETRY = 2.0

_log = logging.getLogger("longrein")


class Router:
    def __init__(self, bot: Bot, actions: Mapping[str, Action], admits: Callable[[Incoming], bool]) -> None:
        self._bot = bot
        self._actions = actions
        self._admits = admits
        self.inbox = Inbox(bot.store, bot.background, self._handle)

    def resume(self) -> None:
        for incoming in self.inbox.interrupted():
            what = f"/{incoming.command}" if incoming.command else "That button's work"
            text = f"{what} was interrupted by a restart, and was not run again."
            self._bot.outbox.say(incoming.place, text, key=f"interrupted {incoming.key}")
            self.inbox.finish(incoming)
        self.inbox.resume()

    async def _handle(self, incoming: Incoming) -> None:
        if not self._admits(incoming):  # The config may have changed since it was stored.
            return
        self._bot.outbox.resume(incoming.place.chat)
        call = Call(self._bot, incoming)
        work, slow = self._work_for(call)
        if slow:
            self.inbox.begin(incoming)
            self._bot.background.start(
                self._slowly(call, work), key=("command", str(call.place), incoming.key)
            )
        else:
            await self._answer(call, work)

    def _work_for(self, call: Call) -> tuple[_Work, bool]:
        incoming = call.incoming
        if incoming.kind == "press":
            found = Buttons(self._bot.store).use(incoming)
            self._bot.background.start(
                self._acknowledge(incoming, "" if found else "This button is no longer valid.")
            )
            if found is None or (action := self._actions.get(found[0])) is None:
                return functools.partial(_saying, None), False
            return functools.partial(action.handler, call, found[1]), action.slow
        if incoming.kind == "edit":
            return functools.partial(
                _saying, "An edit does not reach the agent. Send it as a new message."
            ), False
        if incoming.kind == "unsupported":
            text = f"I cannot handle {incoming.text}. Send text, a photo, a text file or a voice note."
            return functools.partial(_saying, text), False
        if incoming.command is None:
            return functools.partial(_take_message, call), False
        if command := self._bot.commands.get(incoming.command.lower()):
            return functools.partial(command.handler, call), command.slow
        close = "".join(
            f" Did you mean /{name}?"
            for name in get_close_matches(incoming.command.lower(), self._bot.commands, 1)
        )
        return functools.partial(
            _saying, f"Unknown command /{incoming.command}.{close} /help lists them."
        ), False

    async def _answer(self, call: Call, work: _Work) -> None:
        while True:
            try:
                reply = await work()
            except DatabaseError as error:
                _log.error("A message waits. %s", error)
                await asyncio.sleep(_RETRY)
                continue
            except LongreinError as error:
                reply = f"⚠️ {error}"
            except Exception as error:
                _log.exception("A message could not be handled.")
                reply = f"⚠️ That failed with {type(error).__name__}. The log has more."
            return None if reply is None else call.reply(reply)

    async def _slowly(self, call: Call, work: _Work) -> None:
        async with self._bot.typing(call.place):
            await self._answer(call, work)
        self.inbox.finish(call.incoming)

    async def _acknowledge(self, press: Incoming, text: str) -> None:
        with contextlib.suppress(LongreinError):
            await self._bot.channel.acknowledge(press.press_id or "", text)


async def _take_message(call: Call) -> Piece | None:
    return None if await asking.answered_by(call) else await turns.submit(call, call.incoming)


async def _saying(text: str | None) -> str | None:
    return text

"""What the bot's parts share, and what a command or a button is given."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.conversation import Conversation
from longrein._channels.chat.mail.inbox import Inbox
from longrein._channels.chat.mail.outbox import Outbox
from longrein._channels.chat.messenger import Incoming, Messenger, Place
from longrein._channels.chat.render.rich import Piece
from longrein._channels.chat.store import ChatStore
from longrein._config import Settings
from longrein._core.concurrency import Background, abandon
from longrein._core.errors import LongreinError
from longrein._service.queue.sessions import Sessions
from longrein._service.runner.runner import Runner
from longrein._tasks.tasks import Tasks

_TYPING_EVERY = 4.5

Handler = Callable[["ChatCall"], Awaitable[Piece | None]]
"""What it returns is the reply, and a `LongreinError` is shown as it is.

Unless it is slow, it runs again after a crash. So what it does must be harmless twice, or go by `Inbox.aim`.
"""


@dataclass(frozen=True, kw_only=True)
class ChatCommand:
    name: str
    description: str
    handler: Handler
    slow: bool = False
    """It runs beside later messages, /cancel stops it, and after a crash it is not run again."""
    listed: bool = True


@dataclass(frozen=True)
class ButtonAction:
    """What a button does. The handler is also given the button's details."""

    handler: Callable[["ChatCall", Mapping[str, Any]], Awaitable[Piece | None]]
    slow: bool = False


@dataclass(frozen=True, kw_only=True)
class Bot:
    settings: Settings
    state: Path
    store: ChatStore
    messengers: Mapping[str, Messenger]
    """Those that are on, by name."""
    inbox: Inbox
    outbox: Outbox
    tasks: Tasks
    sessions: Sessions
    runner: Runner
    background: Background
    commands: dict[str, ChatCommand]

    def add_command(self, command: ChatCommand) -> bool:
        """The first claim on a name wins."""
        return self.commands.setdefault(command.name, command) is command

    @property
    def menu(self) -> dict[str, str]:
        return {name: command.description for name, command in self.commands.items() if command.listed}

    def publish_menu(self) -> None:
        for messenger in self.messengers.values():
            self.background.start(messenger.publish_menu(self.menu))

    def start_slow_command(self, incoming: Incoming, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            async with self.typing(incoming.place):
                await work()

        self.inbox.begin(incoming)
        self.background.start(run(), key=("command", incoming.key))

    def cancel_slow_commands(self, place: Place) -> bool:
        """Whether there were any."""
        for incoming in (running := self.inbox.begun(place)):
            self.background.cancel(("command", incoming.key))
            self.inbox.finish(incoming)
        return bool(running)

    @contextlib.asynccontextmanager
    async def typing(
        self, place: Place, *, unless: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[None]:
        async def keep_up() -> None:
            while True:
                with contextlib.suppress(LongreinError):
                    if not unless():
                        await self.messengers[place.channel].show_typing(place)
                await asyncio.sleep(_TYPING_EVERY)

        showing = asyncio.create_task(keep_up())
        try:
            yield
        finally:
            await abandon(showing)


class ChatCall:
    """One message or press, being handled."""

    def __init__(self, bot: Bot, incoming: Incoming) -> None:
        self.bot = bot
        self.incoming = incoming
        self.place = incoming.place
        self.messenger = bot.messengers[incoming.place.channel]
        self.text = (
            "".join(incoming.text.split(maxsplit=1)[1:]) if incoming.command else incoming.text
        ).strip()
        """For a command, what follows its name."""
        self.conversation = Conversation(incoming.place, bot.store, bot.settings)
        self._replies = 0

    @property
    def has_replied(self) -> bool:
        return self._replies > 0

    def reply(self, text: Piece, offers: Sequence[Offer] = ()) -> None:
        self.bot.outbox.say(self.place, text, key=self._next_key(), offers=offers)

    def send_file(self, name: str, content: bytes) -> None:
        self.bot.outbox.send_file(self.place, name, content, key=self._next_key())

    def _next_key(self) -> str:
        """The same if the message is handled again, so that no reply goes twice."""
        self._replies += 1
        return f"reply {self.incoming.key} {self._replies}"

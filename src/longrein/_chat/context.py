"""What the bot's parts share, and what a command or a button is given."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longrein._chat.buttons import Offer
from longrein._chat.channel import Channel, Incoming, Place
from longrein._chat.conversation import Conversation
from longrein._chat.outbox import Outbox
from longrein._chat.rich import Piece
from longrein._chat.store import ChatStore
from longrein._core.concurrency import Background, abandon
from longrein._core.errors import LongreinError
from longrein._service.desk import Desk
from longrein._service.running import Runner
from longrein._service.settings import Settings

_TYPING_EVERY = 4.5


@dataclass(frozen=True, kw_only=True)
class Command:
    name: str
    description: str
    handler: Callable[["Call"], Awaitable[Piece | None]]
    """What it returns is the reply. A `LongreinError` is shown as it is."""
    slow: bool = False
    """It runs beside later messages, /cancel stops it, and after a crash it is not run again."""
    listed: bool = True


@dataclass(frozen=True)
class Action:
    """What a button does."""

    handler: Callable[["Call", Mapping[str, Any]], Awaitable[Piece | None]]
    slow: bool = False


@dataclass(frozen=True, kw_only=True)
class Bot:
    settings: Settings
    state: Path
    store: ChatStore
    channel: Channel
    outbox: Outbox
    desk: Desk
    runner: Runner
    background: Background
    commands: dict[str, Command] = field(default_factory=dict)

    def conversation(self, place: Place) -> Conversation:
        return Conversation(place, self.store, self.settings)

    def add_command(self, command: Command) -> bool:
        """The first claim on a name wins."""
        return self.commands.setdefault(command.name, command) is command

    @contextlib.asynccontextmanager
    async def typing(self, place: Place, unless: Callable[[], bool] = bool) -> AsyncIterator[None]:
        async def keep_up() -> None:
            while True:
                with contextlib.suppress(LongreinError):
                    if not unless():
                        await self.channel.show_typing(place)
                await asyncio.sleep(_TYPING_EVERY)

        showing = asyncio.create_task(keep_up())
        try:
            yield
        finally:
            await abandon(showing)


class Call:
    """One message or press, being handled."""

    def __init__(self, bot: Bot, incoming: Incoming) -> None:
        self.bot = bot
        self.incoming = incoming
        self.place = incoming.place
        self.text = incoming.text.strip()
        self.conversation = bot.conversation(incoming.place)
        self._replies = itertools.count(1)

    def reply(self, text: Piece, offers: Sequence[Offer] = ()) -> None:
        self.bot.outbox.say(self.place, text, key=self._next_key(), offers=offers)

    def send_file(self, name: str, content: bytes) -> None:
        self.bot.outbox.send_file(self.place, name, content, key=self._next_key())

    def _next_key(self) -> str:
        return f"reply {self.incoming.key} {next(self._replies)}"

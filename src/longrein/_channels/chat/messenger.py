"""What a chat service offers, and what arrives through it. The bot makes a `Channel` of it."""

# ruff: noqa: B027 - an empty method is one that a service may do without
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote

from longrein._channels.chat.render.rich import Rich
from longrein._channels.errors import RefusedError
from longrein._channels.keys import qualified, unqualified


@dataclass(frozen=True)
class Place:
    """A chat, or a topic in one. Each is a conversation."""

    channel: str
    chat: str
    topic: str | None = None

    def __str__(self) -> str:
        """The conversation's key, in the queue, in chat.db and for plugins."""
        ids = filter(None, (self.chat, self.topic))
        return qualified(self.channel, "/".join(quote(one, safe="") for one in ids))

    @classmethod
    def parse(cls, key: str) -> "Place":
        channel, ids = unqualified(key)
        return cls(channel, *map(unquote, ids.split("/", 1)))

    @property
    def whole_chat(self) -> "Place":
        return Place(self.channel, self.chat)


@dataclass(frozen=True, kw_only=True)
class Upload:
    id: str
    name: str
    is_speech: bool = False
    size: int | None = None


@dataclass(frozen=True, kw_only=True)
class Incoming:
    kind: Literal["message", "press", "edit", "unsupported"]
    key: str
    """The same if it is delivered again, so that it is handled once."""
    place: Place
    sender: str
    message_id: str
    sent_at: float = 0
    text: str = ""
    """For a press, the button's token; for what is unsupported, its name."""
    command: str | None = None
    """The name that `text` starts with, in lower case."""
    uploads: tuple[Upload, ...] = ()
    album: str | None = None
    room_left: int | None = None
    """How many more characters would have fitted, if it is so long that the app may have cut it."""
    forwarded: bool = False
    replies_to: str | None = None
    quoted: str = ""
    press_id: str | None = None


@dataclass(frozen=True)
class Button:
    label: str
    token: str


Keyboard = tuple[tuple[Button, ...], ...]


class Messenger(ABC):
    """Only it knows what its ids mean. What is not abstract is optional. It raises `_channels.errors`."""

    name: str
    """The channel of its places. It is stored, so it never changes."""
    notified: Sequence[Place] = ()
    """Where the webhooks' notices go."""

    @abstractmethod
    def arrivals(self) -> AsyncGenerator[Sequence[Incoming], None]:
        """When it is resumed, the last batch is stored, and may be acknowledged. An error ends the daemon."""

    @abstractmethod
    def admits(self, incoming: Incoming) -> bool:
        """Whether the config lets its sender use the bot there."""

    @abstractmethod
    def precedes(self, message_id: str, other_id: str) -> bool:
        """Whether it came earlier in their chat. A "yes" answers only a request that came before it."""

    @abstractmethod
    async def send(self, place: Place, text: Rich, keyboard: Keyboard, reply_to: str | None) -> str:
        """Returns the message's id."""

    @abstractmethod
    async def edit(self, place: Place, message_id: str, text: Rich, keyboard: Keyboard) -> None: ...

    @abstractmethod
    async def delete(self, place: Place, message_id: str) -> None: ...

    async def send_file(self, place: Place, name: str, content: bytes) -> str:
        raise RefusedError("This chat takes no files.")

    async def download(self, upload: Upload) -> bytes:
        """It tries again by itself, and its errors are worded for the user."""
        raise RefusedError("This chat gives no files.")

    def is_valid(self, place: Place) -> bool:
        """Whether a place that a plugin names could be one of its own."""
        return bool(place.chat)

    def split(self, text: Rich) -> Sequence[Rich]:
        """Into parts that each fit a message."""
        return [text]

    def has_room(self, place: Place) -> bool:
        """Whether something that could be left out may be sent now."""
        return True

    async def show_typing(self, place: Place) -> None:
        """For about five seconds."""

    async def acknowledge(self, press_id: str, text: str) -> None:
        """Any text is shown only to whoever pressed."""

    async def publish_menu(self, commands: Mapping[str, str]) -> None:
        """Their descriptions, by name."""

"""What any chat service offers, and what arrives through it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from longrein._channels.rich import Rich
from longrein._core.errors import LongreinError


@dataclass(frozen=True)
class Place:
    """A chat, or a topic in one. Each is a conversation."""

    chat: int
    topic: int | None = None

    def __str__(self) -> str:
        return f"{self.chat}/{self.topic}" if self.topic else str(self.chat)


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
    sender: int
    message_id: int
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
    replies_to: int | None = None
    quoted: str = ""
    press_id: str | None = None


@dataclass(frozen=True)
class Button:
    label: str
    token: str


Keyboard = tuple[tuple[Button, ...], ...]


class TryLaterError(LongreinError):
    """Trying again is right. The channel itself keeps to any wait that it was told."""


class ChatClosedError(LongreinError):
    """Nothing gets through until the user writes again."""


class RefusedError(LongreinError):
    """It will never work."""


class Channel(Protocol):
    def split(self, text: Rich) -> Sequence[Rich]:
        """Into parts that each fit a message."""

    def has_room(self, place: Place) -> bool:
        """Whether something that could be left out may be sent now."""

    async def send(self, place: Place, text: Rich, keyboard: Keyboard, reply_to: int | None) -> int:
        """Returns the message's id. Within a chat, later messages have greater ones."""

    async def send_file(self, place: Place, name: str, content: bytes) -> int: ...

    async def edit(self, place: Place, message_id: int, text: Rich, keyboard: Keyboard) -> None: ...

    async def delete(self, place: Place, message_id: int) -> None: ...

    async def show_typing(self, place: Place) -> None: ...

    async def acknowledge(self, press_id: str, text: str) -> None: ...

    async def download(self, upload: Upload) -> bytes:
        """It tries again by itself, and its errors are worded for the user."""

    async def publish_menu(self, commands: Mapping[str, str]) -> None:
        """Their descriptions, by name."""

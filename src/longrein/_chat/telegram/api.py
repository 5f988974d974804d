"""Calls to the Bot API, with every failure sorted by what to do about it."""

import contextlib
import logging
import warnings
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from typing import Any

import telegram
from telegram import error as errors
from telegram.request import HTTPXRequest

from longrein._chat.channel import ChatClosedError, RefusedError, TryLaterError
from longrein._core.errors import UsageError

# Not a closed topic: waiting for that would hold up the group's other topics.
_CLOSED = ("chat not found", "not enough rights", "have no rights", "chat_write_forbidden")


class SlowDownError(TryLaterError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds:g} s.")
        self.seconds = seconds


class ConflictError(TryLaterError):
    pass


class MovedError(TryLaterError):
    """A group became a supergroup, which has another id."""

    def __init__(self, chat: int) -> None:
        super().__init__("The chat has moved.")
        self.chat = chat


class Api:
    def __init__(self, bot: telegram.Bot) -> None:
        self._bot = bot

    async def call(self, method: str, *, wait: float = 30, **parameters: Any) -> Any:
        """Plain JSON both ways, so that one update that the library cannot parse does not block the rest."""
        given = {name: value for name, value in parameters.items() if value is not None}
        with self._sorted():
            return await self._bot.do_api_request(method, given, read_timeout=wait, write_timeout=wait)

    async def upload(self, method: str, field: str, name: str, content: bytes, **parameters: Any) -> Any:
        return await self.call(method, wait=300, **parameters, **{field: telegram.InputFile(content, name)})

    async def download(self, file_id: str) -> bytes:
        with self._sorted():
            file = await self._bot.get_file(file_id)
            if not (file.file_path or "").startswith(self._bot.base_file_url):
                raise RefusedError("The file is on a disk, and not at the Bot API's address.")
            try:
                return await self._bot.request.retrieve(file.file_path or "", read_timeout=120)
            except errors.InvalidToken:  # What the library makes of a 404.
                raise RefusedError("Telegram no longer has the file.") from None

    @contextlib.contextmanager
    def _sorted(self) -> Iterator[None]:
        try:
            yield
        except errors.TelegramError as error:
            raise _sort(error, error.message.replace(self._bot.token, "[token]")[:300]) from None


@contextlib.asynccontextmanager
async def open_api(token: str, url: str) -> AsyncIterator[Api]:
    warnings.filterwarnings("ignore", category=telegram.warnings.PTBUserWarning)
    warnings.filterwarnings("ignore", category=telegram.warnings.PTBDeprecationWarning)
    logging.getLogger("telegram").setLevel(logging.CRITICAL)  # It logs a traceback for each 502 in HTML.
    request = HTTPXRequest(connection_pool_size=64, connect_timeout=10, pool_timeout=30)
    bot = telegram.Bot(token, f"{url}/bot", f"{url}/file/bot", request=request, get_updates_request=request)
    async with request:
        yield Api(bot)


def _sort(error: errors.TelegramError, said: str) -> Exception:
    match error:
        case errors.RetryAfter(retry_after=pause):
            return SlowDownError(pause.total_seconds() if isinstance(pause, timedelta) else pause)
        case errors.ChatMigrated():
            return MovedError(error.new_chat_id)
        case errors.Conflict():
            return ConflictError(said)
        case errors.InvalidToken() | errors.EndPointNotFound():
            remedy = "Copy it again from @BotFather into telegram.bot_token, or LONGREIN_TELEGRAM_TOKEN."
            return UsageError(
                "Telegram does not accept the bot's token (401).", remedy, code="telegram-token"
            )
        case errors.Forbidden():
            return ChatClosedError(said)
        case errors.BadRequest():  # Before the rest, since the library has it as a kind of network error.
            return (ChatClosedError if any(words in said.lower() for words in _CLOSED) else RefusedError)(
                said
            )
    return RefusedError(said) if "too large" in said.lower() else TryLaterError(said)

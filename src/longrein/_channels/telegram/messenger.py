"""Telegram as a messenger. Its ids are integers, which nothing outside this folder relies on."""

import asyncio
import contextlib
import itertools
import logging
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any

from longrein._channels.chat.messenger import Incoming, Keyboard, Messenger, Place, Upload
from longrein._channels.chat.render.rich import Rich
from longrein._channels.errors import RefusedError, TryLaterError
from longrein._channels.telegram import poller, splitter, updates
from longrein._channels.telegram.api import Api, MovedError, SlowDownError, open_api, wait_after
from longrein._channels.telegram.pace import Pace
from longrein._config import Telegram
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line
from longrein._service.runner.runner import Runner

_DOWNLOAD_LIMIT = 20 * 1024 * 1024
_DOWNLOAD_PATIENCE = 40.0  # The conversation's later messages wait meanwhile.
_MENU_LIMIT, _DESCRIPTION_LIMIT = 100, 256

_log = logging.getLogger("longrein")


@contextlib.asynccontextmanager
async def open_telegram(runner: Runner) -> AsyncIterator[Messenger]:
    settings = runner.settings.channels["telegram"]
    assert settings
    async with open_api(settings.bot_token, settings.api_url) as api:
        yield TelegramMessenger(api, settings)


class TelegramMessenger(Messenger):
    name = updates.NAME

    def __init__(self, api: Api, settings: Telegram) -> None:
        self.notified = [Place(self.name, str(chat)) for chat in settings.notified_chats]
        self._api = api
        self._settings = settings
        self._pace = Pace()
        self._moved: dict[int, int] = {}
        """The new ids of groups that became supergroups. There, the old message ids mean other messages."""
        self._publishing = asyncio.Lock()

    def arrivals(self) -> AsyncGenerator[Sequence[Incoming], None]:
        return poller.poll(self._api)

    def admits(self, incoming: Incoming) -> bool:
        user, chat = int(incoming.sender), int(incoming.place.chat)
        if user in self._settings.allowed_users or chat in self._settings.allowed_groups:
            return True
        _log.info("Ignored user %s in chat %s, who is not in telegram.allowed_users.", user, chat)
        return False

    def precedes(self, message_id: str, other_id: str) -> bool:
        return int(message_id) < int(other_id)

    def is_valid(self, place: Place) -> bool:
        return re.fullmatch(r"-?[0-9]{1,18}(/[0-9]{1,18})?", str(place)) is not None

    def split(self, text: Rich) -> Sequence[Rich]:
        return list(splitter.split(text, self._settings.max_message_length))

    def has_room(self, place: Place) -> bool:
        return (chat := int(place.chat)) not in self._moved and self._pace.has_room(chat)

    async def send(self, place: Place, text: Rich, keyboard: Keyboard, reply_to: str | None) -> str:
        plain = _content(Rich(text.text), keyboard)

        async def attempt(content: Mapping[str, Any], topic: str | None, reply_to: str | None) -> str:
            def request(chat: int) -> Awaitable[Any]:
                reply = {"message_id": int(reply_to or 0), "allow_sending_without_reply": True}
                return self._api.call(
                    "sendMessage",
                    chat_id=chat,
                    message_thread_id=topic,
                    reply_parameters=reply if reply["message_id"] and chat == int(place.chat) else None,
                    **content,
                )

            return str((await self._paced(place, request))["message_id"])

        # What is refused goes again without its styles, and then without its topic, which may be gone.
        for content in (_content(text, keyboard), plain):
            with contextlib.suppress(RefusedError):
                return await attempt(content, place.topic, reply_to)
        return await attempt(plain, None, None)

    async def send_file(self, place: Place, name: str, content: bytes) -> str:
        def request(chat: int) -> Awaitable[Any]:
            return self._api.send_document(name, content, chat_id=chat, message_thread_id=place.topic)

        return str((await self._paced(place, request))["message_id"])

    async def edit(self, place: Place, message_id: str, text: Rich, keyboard: Keyboard) -> None:
        try:
            await self._change(place, "editMessageText", message_id, _content(text, keyboard))
        except RefusedError as error:
            if "not modified" not in str(error):
                raise

    async def delete(self, place: Place, message_id: str) -> None:
        await self._change(place, "deleteMessage", message_id, {})

    async def show_typing(self, place: Place) -> None:
        if (chat := int(place.chat)) in self._moved or self._pace.is_held(chat):
            return
        try:
            await self._api.call(
                "sendChatAction", chat_id=chat, message_thread_id=place.topic, action="typing"
            )
        except SlowDownError as error:
            self._pace.hold(chat, error.seconds)

    async def acknowledge(self, press_id: str, text: str) -> None:
        await self._api.call("answerCallbackQuery", callback_query_id=press_id, text=text or None)

    async def download(self, upload: Upload) -> bytes:
        too_large = UsageError(
            f"{upload.name} is too large: Telegram gives a bot at most 20 MB.", "Send a smaller file."
        )
        if (upload.size or 0) > _DOWNLOAD_LIMIT:
            raise too_large
        deadline = time.monotonic() + _DOWNLOAD_PATIENCE
        for failures in itertools.count():
            try:
                return await self._api.download(upload.id)
            except RefusedError as error:
                raise too_large if "too big" in str(error) else error from None
            except TryLaterError as error:
                if time.monotonic() + (error.seconds if isinstance(error, SlowDownError) else 0) > deadline:
                    break
                await wait_after(error, failures)
        cause = f"{upload.name} could not be downloaded, so nothing went to the agent."
        raise LongreinError(cause, "Send it again.")

    async def publish_menu(self, commands: Mapping[str, str]) -> None:
        menu = [
            {"command": name, "description": one_line(description, _DESCRIPTION_LIMIT) or name}
            for name, description in commands.items()
        ]
        try:
            async with self._publishing:  # Or an earlier menu that is tried again would replace a later one.
                await self._api.call_until_answered("setMyCommands", commands=menu[:_MENU_LIMIT])
        except RefusedError as error:
            _log.warning("Telegram refused the menu of commands. They work all the same. %s", error)
        except UsageError:
            pass  # A refused token, which polling reports.

    async def _change(self, place: Place, method: str, message_id: str, content: Mapping[str, Any]) -> None:
        def request(chat: int) -> Awaitable[Any]:
            if chat != int(place.chat):
                raise RefusedError("That message is from before the group became a supergroup.")
            return self._api.call(method, chat_id=chat, message_id=message_id, **content)

        await self._paced(place, request)

    async def _paced(self, place: Place, request: Callable[[int], Awaitable[Any]]) -> Any:
        await self._pace.wait(chat := int(place.chat))
        try:
            return await request(self._moved.get(chat, chat))
        except SlowDownError as error:
            self._pace.hold(chat, error.seconds)
            raise
        except MovedError as error:
            self._moved[chat] = error.chat
            _log.warning("Group %s is now %s. If the config names it, change it there.", chat, error.chat)
            raise
        except UsageError as error:  # The token was revoked. The message waits for a new one.
            raise TryLaterError(error.cause) from None


def _content(text: Rich, keyboard: Keyboard) -> dict[str, Any]:
    rows = [[{"text": button.label, "callback_data": button.token} for button in row] for row in keyboard]
    return {
        "text": text.text,
        "entities": splitter.entities(text) or None,
        "reply_markup": {"inline_keyboard": rows} if rows else None,
        "link_preview_options": {"is_disabled": True},
    }

"""Telegram as a channel."""

import contextlib
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from longrein._chat.channel import Keyboard, Place, RefusedError, TryLaterError, Upload
from longrein._chat.rich import Rich
from longrein._chat.telegram import splitting
from longrein._chat.telegram.api import Api, MovedError, SlowDownError
from longrein._chat.telegram.pace import Pace
from longrein._chat.telegram.polling import insist
from longrein._core.errors import UsageError

_DOWNLOAD_LIMIT = 20 * 1024 * 1024
_MENU_LIMIT = 100


class TelegramChannel:
    def __init__(self, api: Api, message_length: int) -> None:
        self._api = api
        self._message_length = message_length
        self._pace = Pace()
        self._moved: dict[int, int] = {}

    def split(self, text: Rich) -> Sequence[Rich]:
        return list(splitting.split(text, self._message_length))

    def has_room(self, place: Place) -> bool:
        return self._pace.has_room(place.chat)

    async def send(self, place: Place, text: Rich, keyboard: Keyboard, reply_to: int | None) -> int:
        reply = {"message_id": reply_to, "allow_sending_without_reply": True} if reply_to else None
        plain = {
            "text": text.text,
            "reply_markup": _markup(keyboard),
            "link_preview_options": {"is_disabled": True},
        }
        styled = {**plain, "entities": splitting.entities(text) or None}
        in_place = {"message_thread_id": place.topic, "reply_parameters": reply}
        # What is refused goes again without its styles, and then without its topic, which may be gone.
        for parameters in (styled | in_place, plain | in_place):
            with contextlib.suppress(RefusedError):
                return int((await self._call(place, "sendMessage", parameters))["message_id"])
        return int((await self._call(place, "sendMessage", plain))["message_id"])

    async def send_file(self, place: Place, name: str, content: bytes) -> int:
        def upload(chat: int) -> Awaitable[Any]:
            return self._api.upload(
                "sendDocument", "document", name, content, chat_id=chat, message_thread_id=place.topic
            )

        return int((await self._paced(place, upload))["message_id"])

    async def edit(self, place: Place, message_id: int, text: Rich, keyboard: Keyboard) -> None:
        parameters = {
            "message_id": message_id,
            "text": text.text,
            "entities": splitting.entities(text) or None,
        }
        more = {"reply_markup": _markup(keyboard), "link_preview_options": {"is_disabled": True}}
        try:
            await self._call(place, "editMessageText", parameters | more)
        except RefusedError as error:
            if "not modified" not in str(error):
                raise

    async def delete(self, place: Place, message_id: int) -> None:
        await self._call(place, "deleteMessage", {"message_id": message_id})

    async def show_typing(self, place: Place) -> None:
        if not self._pace.is_held(place.chat):
            try:
                chat = self._moved.get(place.chat, place.chat)
                await self._api.call(
                    "sendChatAction", chat_id=chat, message_thread_id=place.topic, action="typing"
                )
            except SlowDownError as error:
                self._pace.hold(place.chat, error.seconds)

    async def acknowledge(self, press_id: str, text: str) -> None:
        await self._api.call("answerCallbackQuery", callback_query_id=press_id, text=text or None)

    async def download(self, upload: Upload) -> bytes:
        too_large = UsageError(
            f"{upload.name} is too large: Telegram gives a bot at most 20 MB.", "Send a smaller file."
        )
        if (upload.size or 0) > _DOWNLOAD_LIMIT:
            raise too_large
        try:
            return await self._api.download(upload.id)
        except RefusedError as error:
            raise too_large if "too big" in str(error) else error from None

    async def publish_menu(self, commands: Mapping[str, str]) -> None:
        """One bad name would fail them all."""
        menu = [
            {"command": name, "description": description.strip()[:256] or name}
            for name, description in commands.items()
            if re.fullmatch(r"[a-z0-9_]{1,32}", name)
        ]
        with contextlib.suppress(UsageError):  # A refused token, which polling reports.
            await insist(self._api, "setMyCommands", commands=menu[:_MENU_LIMIT])

    async def _call(self, place: Place, method: str, parameters: Mapping[str, Any]) -> Any:
        return await self._paced(place, lambda chat: self._api.call(method, chat_id=chat, **parameters))

    async def _paced(self, place: Place, request: Callable[[int], Awaitable[Any]]) -> Any:
        await self._pace.turn(place.chat)
        try:
            return await request(self._moved.get(place.chat, place.chat))
        except SlowDownError as error:
            self._pace.hold(place.chat, error.seconds)
            raise
        except MovedError as error:
            self._moved[place.chat] = error.chat
            raise
        except UsageError as error:  # The token was revoked. The message waits for a new one.
            raise TryLaterError(error.cause) from None


def _markup(keyboard: Keyboard) -> dict[str, Any] | None:
    rows = [[{"text": button.label, "callback_data": button.token} for button in row] for row in keyboard]
    return {"inline_keyboard": rows} if rows else None

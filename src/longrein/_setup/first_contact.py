"""Checking a bot's token, and learning who its owner is."""

import asyncio
import os
from dataclasses import dataclass
from typing import Any

from longrein._channels.errors import ChatClosedError, RefusedError, TryLaterError
from longrein._channels.telegram.api import PollConflictError, open_api
from longrein._channels.telegram.updates import KINDS
from longrein._config import api_url, is_bot_token
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line

_ATTEMPTS = 3
_COPY_AGAIN = "Copy it again from @BotFather."


@dataclass(frozen=True, kw_only=True)
class Sender:
    id: int
    name: str
    said: str


def bot_name(token: str) -> str:
    """Raises `UsageError` if the token is wrong."""
    if not is_bot_token(token):
        raise UsageError("That is not a bot's token, which looks like 123456:ABC-def.", _COPY_AGAIN)
    return f"@{asyncio.run(_call(token, 'getMe')).get('username', '')}"


def take_messages(token: str, *, wait: int) -> list[Sender]:
    """Who wrote in private. Whatever waits is acknowledged, so that none of it becomes a task."""
    senders, offset = list[Sender](), None
    while batch := asyncio.run(
        _call(token, "getUpdates", offset=offset, timeout=wait, allowed_updates=KINDS, wait=wait + 10)
    ):
        senders += filter(None, map(_sender, batch))
        offset, wait = batch[-1]["update_id"] + 1, 0
    return senders


def _sender(update: dict[str, Any]) -> Sender | None:
    match update:
        case {"message": {"chat": {"type": "private"}, "from": {"id": int(number)} as user} as message}:
            handle = user.get("username") and f"@{user['username']}"
            name = " ".join(filter(None, (user.get("first_name"), user.get("last_name"), handle)))
            return Sender(id=number, name=one_line(name), said=one_line(message.get("text", ""), 60))
    return None


async def _call(token: str, method: str, **parameters: Any) -> Any:
    async with open_api(token, api_url(os.environ)) as api:
        attempt = 0
        while True:
            try:
                return await api.call(method, **parameters)
            except UsageError as error:
                raise UsageError(error.cause, _COPY_AGAIN, code=error.code) from None
            except PollConflictError:
                cause = "Another program or a webhook takes this bot's messages (409)."
                raise LongreinError(cause, "Stop it, or give your id with --user.", code="conflict") from None
            except (TryLaterError, RefusedError, ChatClosedError) as error:
                if (attempt := attempt + 1) == _ATTEMPTS:
                    cause = f"Cannot reach Telegram: {str(error).rstrip('.')}."
                    raise LongreinError(cause, "Check the network, and try again.", code="network") from None
                await asyncio.sleep(attempt / 4)

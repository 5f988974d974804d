"""Receiving updates. Asking with a higher offset acknowledges them, so they are stored before that."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from longrein._chat.channel import ChatClosedError, Incoming, TryLaterError
from longrein._chat.telegram import updates
from longrein._chat.telegram.api import Api, ConflictError, SlowDownError
from longrein._core.errors import LongreinError
from longrein._service.settings import Telegram

_LONG_POLL = 30
_LONGEST_WAIT = 15.0
_CONFLICT_PATIENCE = 90.0

_log = logging.getLogger("longrein")


async def insist(api: Api, method: str, **parameters: Any) -> Any:
    """Until it works, or cannot."""
    failures = 0
    while True:
        try:
            return await api.call(method, **parameters)
        except ConflictError:
            raise
        except (TryLaterError, ChatClosedError) as error:
            _log.warning("Telegram's %s failed, and will be tried again. %s", method, error)
            await asyncio.sleep(error.seconds if isinstance(error, SlowDownError) else _backoff(failures))
            failures += 1


async def poll(api: Api, settings: Telegram, receive: Callable[[Sequence[Incoming]], None]) -> None:
    """Raises if the token is refused, or another program keeps polling with it."""
    username = (await insist(api, "getMe")).get("username", "")
    _log.info("Listening as @%s.", username)
    offset, conflicts = None, list[float]()
    while True:
        try:
            batch = await insist(
                api,
                "getUpdates",
                offset=offset,
                timeout=_LONG_POLL,
                allowed_updates=updates.KINDS,
                wait=_LONG_POLL + 10,
            )
        except ConflictError as error:
            recent = conflicts and time.monotonic() - conflicts[-1] < _CONFLICT_PATIENCE / 2
            conflicts = [*(conflicts if recent else ()), time.monotonic()]
            await _give_way(api, error, conflicts)
            continue
        found = filter(None, (_parse(update, username) for update in batch))
        try:
            receive([incoming for incoming in found if _is_admitted(settings, incoming)])
        except Exception as error:
            _log.error("Cannot store messages, so they stay with Telegram: %s.", error)
            await asyncio.sleep(_LONGEST_WAIT / 3)
        else:
            # An old one would skip ids that start lower.
            offset = batch[-1]["update_id"] + 1 if batch else None


def _parse(update: Any, username: str) -> Incoming | None:
    try:
        return updates.parse(update, username)
    except Exception:  # Unacknowledged, it would come first in every batch.
        _log.exception("An update could not be read, and is passed over.")
        return None


def _is_admitted(settings: Telegram, incoming: Incoming) -> bool:
    if not (admitted := updates.admits(settings, incoming)):
        _log.info(
            "Ignored user %s in chat %s, who is not in telegram.allowed_users.",
            incoming.sender,
            incoming.place.chat,
        )
    return admitted


async def _give_way(api: Api, error: ConflictError, conflicts: Sequence[float]) -> None:
    """After a network fault, our own last poll is the other one."""
    if conflicts[-1] - conflicts[0] > _CONFLICT_PATIENCE:
        remedy = "Stop the other one, or make a second bot with @BotFather."
        raise LongreinError(
            "Another program keeps taking this bot's messages (409).", remedy, code="conflict"
        )
    _log.warning("Another poller or a webhook has this bot (409). %s", error)
    if "webhook" in str(error).lower():
        await insist(api, "deleteWebhook")
    await asyncio.sleep(_backoff(len(conflicts) - 1))


def _backoff(failures: int) -> float:
    return min(0.25 * 2.0 ** min(failures, 8), _LONGEST_WAIT)

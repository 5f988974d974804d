"""Receiving updates. Asking with a higher offset acknowledges them, so they are stored before that."""

import logging
import time
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from longrein._channels.chat.messenger import Incoming
from longrein._channels.errors import ChatClosedError, TryLaterError
from longrein._channels.telegram import updates
from longrein._channels.telegram.api import Api, PollConflictError, wait_after
from longrein._core.errors import LongreinError

_LONG_POLL = 30
_CONFLICT_PATIENCE = 90.0

_log = logging.getLogger("longrein")


async def poll(api: Api) -> AsyncGenerator[Sequence[Incoming], None]:
    """Raises if the token is refused, or another program keeps polling with it.

    An offset is used for one call only. After a silent week, which a laptop can sleep through, the ids start
    again at random, and an old offset would skip the lower ones. What comes twice is known by its key.
    """
    username = (await api.call_until_answered("getMe")).get("username", "")
    _log.info("Listening as @%s.", username)
    offset, failures, conflicts = None, 0, list[float]()
    while True:
        try:
            batch = await api.call(
                "getUpdates",
                offset=offset,
                timeout=_LONG_POLL,
                allowed_updates=updates.KINDS,
                wait=_LONG_POLL + 10,
            )
        except PollConflictError as error:
            is_recent = conflicts and time.monotonic() - conflicts[-1] < _CONFLICT_PATIENCE / 2
            offset, conflicts = None, [*(conflicts if is_recent else ()), time.monotonic()]
            await _wait_out_conflict(api, error, conflicts)
            continue
        except (TryLaterError, ChatClosedError) as error:
            _log.warning("Telegram's getUpdates failed, and will be tried again. %s", error)
            await wait_after(error, failures)
            offset, failures = None, failures + 1
            continue
        yield [incoming for update in batch if (incoming := _parse(update, username))]
        offset, failures = batch[-1]["update_id"] + 1 if batch else None, 0


def _parse(update: Any, username: str) -> Incoming | None:
    try:
        return updates.parse(update, username)
    except Exception:  # Unacknowledged, it would come first in every batch.
        _log.exception("An update could not be read, and is passed over.")
        return None


async def _wait_out_conflict(api: Api, error: PollConflictError, conflicts: Sequence[float]) -> None:
    """After a network fault, our own last poll is the other one."""
    if conflicts[-1] - conflicts[0] > _CONFLICT_PATIENCE:
        remedy = "Stop the other one, or make a second bot with @BotFather."
        raise LongreinError(
            "Another program keeps taking this bot's messages (409).", remedy, code="conflict"
        )
    _log.warning("Another poller or a webhook has this bot (409). %s", error)
    if "webhook" in str(error).lower():
        await api.call_until_answered("deleteWebhook")
    await wait_after(error, len(conflicts) - 1)

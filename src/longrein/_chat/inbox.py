"""What arrives is stored first, and handled in order within its conversation."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from longrein._chat.channel import Incoming
from longrein._chat.store import ChatStore
from longrein._core.concurrency import Background
from longrein._core.serialize import from_json, to_json

_QUIET = 0.8
"""Seconds without another part, after which an album or a long paste is taken to be whole."""
_SENT_TOGETHER = 3
_FULL_MESSAGE = 4096


class Inbox:
    """An entry is `new`, then `whole` once its parts are joined, and `begun` if it must not be repeated."""

    def __init__(
        self, store: ChatStore, background: Background, handle: Callable[[Incoming], Awaitable[None]]
    ) -> None:
        self._store = store
        self._background = background
        self._handle = handle

    def receive(self, arrivals: Sequence[Incoming]) -> None:
        """When this returns they are safe, and may be acknowledged."""
        insert = "INSERT OR IGNORE INTO inbox (key, conversation, incoming, at) VALUES (?, ?, ?, ?)"
        with self._store.together():
            for incoming in arrivals:
                self._store.rows(
                    insert, incoming.key, str(incoming.place), json.dumps(to_json(incoming)), time.time()
                )
        self.resume()

    def resume(self) -> None:
        for (conversation,) in self._store.rows(
            "SELECT DISTINCT conversation FROM inbox WHERE incoming IS NOT NULL"
        ):
            self._background.start(self._work_through(conversation), key=("inbox", conversation))

    def begin(self, incoming: Incoming) -> None:
        self._store.rows("UPDATE inbox SET stage = 'begun' WHERE key = ?", incoming.key)

    def finish(self, incoming: Incoming) -> None:
        self._store.rows("UPDATE inbox SET incoming = NULL WHERE key = ?", incoming.key)

    def interrupted(self) -> list[Incoming]:
        rows = self._store.rows("SELECT incoming FROM inbox WHERE incoming IS NOT NULL AND stage = 'begun'")
        return [from_json(Incoming, json.loads(row[0])) for row in rows]

    async def _work_through(self, conversation: str) -> None:
        query = (
            "SELECT incoming, stage, at FROM inbox WHERE conversation = ? AND incoming IS NOT NULL "
            "AND stage != 'begun' ORDER BY number LIMIT ?"
        )
        while rows := self._store.rows(query, conversation, 1):
            incoming = from_json(Incoming, json.loads(rows[0]["incoming"]))
            if rows[0]["stage"] == "new" and (incoming.album or incoming.may_go_on):
                rows = self._store.rows(query, conversation, 200)
                waiting = [(from_json(Incoming, json.loads(row["incoming"])), row["at"]) for row in rows]
                parts, wait = _parts(waiting)
                await asyncio.sleep(min(wait, 0.05)) if wait > 0 else self._join(parts)
                continue
            await self._handle(incoming)
            self._store.rows(
                "UPDATE inbox SET incoming = NULL WHERE key = ? AND stage != 'begun'", incoming.key
            )

    def _join(self, parts: Sequence[Incoming]) -> None:
        text = ""
        for before, part in zip((None, *parts), parts, strict=False):
            # An app that cuts at a line's end drops that; one that cuts at the limit drops nothing.
            cut_at_limit = before and len(before.text.encode("utf-16-le", "replace")) >= 2 * _FULL_MESSAGE
            written = f"/{part.command} {part.text}" if before and part.command else part.text
            text += ("\n" if text and written and not cut_at_limit else "") + written
        whole = replace(
            parts[0], text=text, uploads=tuple(upload for part in parts for upload in part.uploads)
        )
        with self._store.together():
            update = "UPDATE inbox SET stage = 'whole', incoming = ? WHERE key = ?"
            self._store.rows(update, json.dumps(to_json(whole)), whole.key)
            for part in parts[1:]:
                self.finish(part)


def _parts(waiting: Sequence[tuple[Incoming, float]]) -> tuple[list[Incoming], float]:
    """Those that belong with the first, and how many seconds are left for more to come."""
    parts, last_at = [waiting[0][0]], waiting[0][1]
    for incoming, at in waiting[1:]:
        last = parts[-1]
        if incoming.sender != last.sender or incoming.kind != "message":
            continue
        goes_on = (
            last.may_go_on and not incoming.uploads and incoming.sent_at - last.sent_at <= _SENT_TOGETHER
        )
        if not (goes_on or (last.album and incoming.album == last.album)):
            return parts, 0
        parts.append(incoming)
        last_at = at
    more = parts[-1].album or parts[-1].may_go_on
    return parts, min(last_at + _QUIET - time.time(), _QUIET) if more and last_at <= time.time() else 0

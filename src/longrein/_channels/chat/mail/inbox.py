"""What arrives is stored first, and stays until it has been handled."""

import asyncio
import json
import time
from collections.abc import Container, Sequence

from longrein._channels.chat.mail import bundles
from longrein._channels.chat.messenger import Incoming, Place
from longrein._channels.chat.store import ChatStore
from longrein._core.serialization import from_json, to_json

_QUIET = 0.8
"""Seconds without another part, after which an album or a long paste is taken to be whole."""
_MOST_PARTS = 200
_WAITING = (
    "SELECT key, incoming, stage, at FROM inbox "
    "WHERE conversation = ? AND incoming IS NOT NULL AND stage != 'begun' ORDER BY number LIMIT ?"
)


class Inbox:
    """An entry is `new`, then `whole` once its parts are joined, and `begun` if it must not be repeated.

    Any other entry is handled again if the daemon dies before `finish`.
    """

    def __init__(self, store: ChatStore) -> None:
        self._store = store

    def add(self, arrivals: Sequence[Incoming]) -> None:
        """When this returns they are safe, and may be acknowledged."""
        insert = "INSERT OR IGNORE INTO inbox (key, conversation, incoming, at) VALUES (?, ?, ?, ?)"
        with self._store.transaction():
            for incoming in arrivals:
                self._store.rows(insert, incoming.key, str(incoming.place), _dump(incoming), time.time())

    def conversations(self) -> list[str]:
        """Those with something that is not finished."""
        query = "SELECT DISTINCT conversation FROM inbox WHERE incoming IS NOT NULL"
        return [conversation for (conversation,) in self._store.rows(query)]

    async def next_in(self, conversation: str, commands: Container[str]) -> Incoming | None:
        """The oldest that waits, once all of its parts are there."""
        while rows := self._store.rows(_WAITING, conversation, 1):
            first = _load(rows[0]["incoming"])
            if rows[0]["stage"] == "whole" or not bundles.may_go_on(first):
                return first
            rows = self._store.rows(_WAITING, conversation, _MOST_PARTS)
            parts, may_grow = bundles.parts_of_first([_load(row["incoming"]) for row in rows], commands)
            last_at = next(row["at"] for row in rows if row["key"] == parts[-1].key)
            if may_grow and 0 <= time.time() - last_at < _QUIET:
                await asyncio.sleep(0.05)
            else:
                self._join(parts)
        return None

    def aim(self, incoming: Incoming, targets: Sequence[str]) -> None:
        """Before acting on them, note the ids of the tasks or the request that a message is about."""
        self._store.rows("UPDATE inbox SET targets = ? WHERE key = ?", json.dumps(targets), incoming.key)

    def targets(self, incoming: Incoming) -> list[str] | None:
        """None if it has not been aimed."""
        targets = self._store.value("SELECT targets FROM inbox WHERE key = ?", incoming.key)
        return None if targets is None else list(json.loads(targets))

    def begin(self, incoming: Incoming) -> None:
        self._store.rows("UPDATE inbox SET stage = 'begun' WHERE key = ?", incoming.key)

    def begun(self, place: Place | None = None) -> list[Incoming]:
        rows = self._store.rows("SELECT incoming FROM inbox WHERE incoming IS NOT NULL AND stage = 'begun'")
        found = (_load(row["incoming"]) for row in rows)
        return [incoming for incoming in found if place is None or incoming.place == place]

    def finish(self, incoming: Incoming) -> None:
        self._store.rows("UPDATE inbox SET incoming = NULL WHERE key = ?", incoming.key)

    def _join(self, parts: Sequence[Incoming]) -> None:
        update = "UPDATE inbox SET stage = 'whole', incoming = ? WHERE key = ?"
        with self._store.transaction():
            self._store.rows(update, _dump(bundles.joined(parts)), parts[0].key)
            for part in parts[1:]:
                self.finish(part)


def _dump(incoming: Incoming) -> str:
    return json.dumps(to_json(incoming))


def _load(text: str) -> Incoming:
    return from_json(Incoming, json.loads(text))

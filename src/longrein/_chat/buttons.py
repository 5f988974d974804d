"""What each button does. A button carries only a random token, which works in its own chat, and once."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from longrein._chat.channel import Button, Incoming, Keyboard, Place
from longrein._chat.store import ChatStore


@dataclass(frozen=True)
class Offer:
    label: str
    action: str
    details: Mapping[str, Any] = field(default_factory=dict)
    repeatable: bool = False
    """For one that only shows something."""


class Buttons:
    def __init__(self, store: ChatStore) -> None:
        self._store = store

    def keyboard(self, place: Place, offers: Sequence[Offer]) -> Keyboard:
        """Pressing one uses up the others too."""
        family, buttons = secrets.token_hex(8), []
        with self._store.together():
            for offer in offers:
                buttons.append(Button(offer.label[:60], secrets.token_urlsafe(12)))
                action = json.dumps([offer.action, offer.details])
                insert = "INSERT INTO buttons (token, chat, family, action, at) VALUES (?, ?, ?, ?, ?)"
                self._store.rows(
                    insert,
                    buttons[-1].token,
                    place.chat,
                    "" if offer.repeatable else family,
                    action,
                    time.time(),
                )
        width = 3 if all(len(button.label) <= 12 for button in buttons) else 1
        return tuple(tuple(buttons[start : start + width]) for start in range(0, len(buttons), width))

    def use(self, press: Incoming) -> tuple[str, Mapping[str, Any]] | None:
        """None if it is spent. A press that is handled again after a crash still counts."""
        query = "SELECT family, action, used_by FROM buttons WHERE token = ? AND chat = ?"
        for family, action, used_by in self._store.rows(query, press.text, press.place.chat):
            if used_by in (None, press.key):
                if family:
                    self._store.rows("UPDATE buttons SET used_by = ? WHERE family = ?", press.key, family)
                name, details = json.loads(action)
                return name, details
        return None

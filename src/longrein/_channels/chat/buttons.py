"""What each button does. A button carries only a random token, which works in its own chat, and once."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from longrein._channels.chat.messenger import Button, Incoming, Keyboard, Place
from longrein._channels.chat.store import ChatStore

_MOST_BUTTONS = 30
_SHORT_LABEL, _LONGEST_LABEL = 12, 60


@dataclass(frozen=True)
class Offer:
    """A button to be shown. `action` is one of `commands.ACTIONS`, which is given the `details`."""

    label: str
    action: str
    details: Mapping[str, Any] = field(default_factory=dict)
    repeatable: bool = False
    """For one that only shows something."""


@dataclass(frozen=True)
class Pressed:
    place: Place
    """Where the button was offered."""
    action: str
    details: Mapping[str, Any]


class Buttons:
    def __init__(self, store: ChatStore) -> None:
        self._store = store

    def keyboard(self, place: Place, offers: Sequence[Offer]) -> Keyboard:
        """Those that are not repeatable are a family: pressing one uses them all up."""
        insert = "INSERT INTO buttons VALUES (?, ?, ?, ?, ?, NULL, ?)"
        family, buttons = secrets.token_hex(8), []
        with self._store.transaction():
            for offer in offers[:_MOST_BUTTONS]:
                token, details = secrets.token_urlsafe(12), json.dumps(offer.details)
                its_family = None if offer.repeatable else family
                self._store.rows(insert, token, str(place), its_family, offer.action, details, time.time())
                buttons.append(Button(offer.label[:_LONGEST_LABEL], token))
        width = 3 if all(len(button.label) <= _SHORT_LABEL for button in buttons) else 1
        return tuple(tuple(buttons[start : start + width]) for start in range(0, len(buttons), width))

    def use(self, press: Incoming) -> Pressed | None:
        """None if it is spent. A press that is handled again after a crash still counts."""
        query = "SELECT * FROM buttons WHERE token = ? AND coalesce(used_by = ?, 1)"
        for row in self._store.rows(query, press.text, press.key):
            if (place := Place.parse(row["conversation"])).whole_chat == press.place.whole_chat:
                self._store.rows("UPDATE buttons SET used_by = ? WHERE family = ?", press.key, row["family"])
                return Pressed(place, row["action"], json.loads(row["details"]))
        return None

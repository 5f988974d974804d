"""What each agent's reader makes of its records."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Said:
    key: str
    """Tells it from all else that this agent recorded. Its copy in a forked session has the same."""
    role: Literal["user", "assistant"]
    text: str
    when: object
    line: int
    revisable: bool = False


@dataclass(frozen=True)
class Opened:
    session: str


@dataclass(frozen=True)
class Moved:
    folder: str


@dataclass(frozen=True)
class Edited:
    path: str


@dataclass(frozen=True)
class Retracted:
    key: str


@dataclass(frozen=True)
class Malformed:
    """A record that should be a message, and is not shaped like one."""

    line: int


Event = Said | Opened | Moved | Edited | Retracted | Malformed

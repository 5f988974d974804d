"""What a reader of one agent's sessions is, and what all of them need."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein.memory._sources.transcripts.events import Event

Record = dict[str, Any]
Records = Iterable[tuple[int, Record]]
"""Each with the number of its line."""


@dataclass(frozen=True, kw_only=True)
class Reader:
    """For an agent that keeps each session in a JSON Lines file."""

    agent: str
    files: Callable[[], Iterable[Path]]
    events: Callable[[Records], Iterator[Event]]
    """The first `Moved` says whose the session is, so it must not wait for later records."""
    folder_of: Callable[[Path], str | None] | None = None
    """For an agent that records the folder outside the file."""


def texts_in(content: object) -> list[str]:
    """The words in a message's content, without reasoning, tools and images."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        match block:
            case {"thought": thought} if thought:
                pass
            case {"type": kind} if kind not in ("text", "Text"):
                pass
            case str(text) | {"text": str(text)}:
                texts.append(text)
    return texts


def text_of(content: object) -> str:
    return "\n".join(texts_in(content))

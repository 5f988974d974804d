"""Turning what was said into items."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from longrein._core.text import shorten
from longrein.memory._model.contract import Evidence, Item, Skipped, Stored
from longrein.memory._model.dates import timestamp
from longrein.memory._model.privacy import is_sensitive, sanitize
from longrein.memory._sources.folders import Folders
from longrein.memory._sources.growth import Entry, place
from longrein.memory._sources.transcripts.events import (
    Edited,
    Event,
    Malformed,
    Moved,
    Opened,
    Retracted,
    Said,
)

TEXT_LIMIT = 8000
_MOST_FILES = 100
_RECALLED = ("<longrein-context>", "</longrein-context>")
_ADDED_TO_PROMPTS = (
    ("<attachment name=", "</attachment>"),
    ("<system-reminder>", "</system-reminder>"),
    ("<ide_opened_file>", "</ide_opened_file>"),
    ("<ide_selection>", "</ide_selection>"),
)


@dataclass(frozen=True, kw_only=True)
class TranscriptItems:
    agent: str
    session: str
    """Until its records say better."""
    file: str
    folder: str


class Items:
    """Those of one sync."""

    def __init__(self, folders: Folders, stored: Stored) -> None:
        self._folders = folders
        self._stored = stored
        self._given: set[str] = set()
        self.withdrawn: list[str] = []

    def of(
        self, name: str, conversation: TranscriptItems, events: Iterable[Event | Skipped]
    ) -> Iterator[Entry]:
        """An agent's message has the files that its turn had edited by then."""
        agent, session, folder = conversation.agent, conversation.session, conversation.folder
        edited: dict[str, None] = {}
        for count, event in enumerate(events):
            match event:
                case Skipped():
                    yield event
                case Malformed(line):
                    yield Skipped(
                        reference=f"{conversation.file}:{line}", reason="it is not shaped like a message"
                    )
                case Opened():
                    session = event.session
                case Moved():
                    folder = event.folder
                case Retracted(key):
                    self.withdrawn += self._stored.ids(_id(agent, key))
                case Edited(path):
                    file = self._folders.relative(os.path.join(folder, path))  # noqa: PTH118 - it is only text
                    if file and file.strip() and not is_sensitive(file) and len(edited) < _MOST_FILES:
                        edited[file] = None
                case Said() if self._folders.holds(folder) and (words := _own_words(event)):
                    if event.role == "user":
                        edited.clear()
                    if self._is_new(item_id := _id(agent, event.key), event) and (
                        words := sanitize(words).strip()
                    ):
                        thread = f"{agent} {sanitize(session)[:200]}"
                        where = conversation.file + (f":{event.line}" if event.line else "")
                        yield Item(
                            id=item_id,
                            kind="message",
                            text=f"{'user' if event.role == 'user' else agent}: {shorten(words, TEXT_LIMIT)}",
                            thread=thread,
                            occurred_at=timestamp(event.when),
                            evidence=(
                                Evidence(kind="session", reference=thread),
                                Evidence(kind="file", reference=where),
                            ),
                            files=tuple(edited),
                            metadata={"agent": agent, "role": event.role},
                            cursor=place(name, count),
                        )

    def _is_new(self, item_id: str, said: Said) -> bool:
        """A message that was copied into a fork stays in the thread where it was first found."""
        if item_id in self._given:
            return False
        self._given.add(item_id)
        return said.revisable or not self._stored.ids(item_id)


def _id(agent: str, key: str) -> str:
    return f"{agent}-{hashlib.blake2b(key.encode(errors='replace'), digest_size=10).hexdigest()}"


def _own_words(said: Said) -> str:
    text = said.text
    for opening, closing in (_RECALLED, *_ADDED_TO_PROMPTS) if said.role == "user" else (_RECALLED,):
        text = _without(text, opening, closing)
    # A block that was cut off. Elsewhere in a message, someone is only naming the tag.
    return "" if text.lstrip().startswith(_RECALLED[0] + "\n") else text.strip()


def _without(text: str, opening: str, closing: str) -> str:
    kept, position = [], 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    return "".join(kept) + text[position:]

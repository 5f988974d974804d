"""Finding the project's conversations among everyone's, with as little reading as will do."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from longrein.memory._model.contract import Skipped
from longrein.memory._sources.folders import Folders
from longrein.memory._sources.growth import Entry, stamp
from longrein.memory._sources.lines import json_objects
from longrein.memory._sources.transcripts import claude, codex, gemini, opencode, pi, qwen
from longrein.memory._sources.transcripts.events import Event, Malformed, Moved, Said
from longrein.memory._sources.transcripts.items import Items, TranscriptItems
from longrein.memory._sources.transcripts.reader import Reader, Records

READERS = (claude.READER, codex.READER, gemini.READER, pi.READER, qwen.READER)

_ELSEWHERE = "in "
"""Begins the stamp of another project's file. Its folder follows, which stays the same as the file grows."""
_FILES_BETWEEN_PAUSES = 50


class Survey:
    def __init__(self, done: Mapping[str, str], folders: Folders, items: Items) -> None:
        self._done = done
        self._folders = folders
        self._items = items
        self._changed: dict[str, Callable[[], Iterable[Entry]]] = {}
        self.stamps: dict[str, str] = {}

    async def take(self) -> None:
        for reader in READERS:
            for count, file in enumerate(reader.files()):
                self._look_at_file(reader, file)
                if not count % _FILES_BETWEEN_PAUSES:
                    await asyncio.sleep(0)
        self._look_at_database(opencode.database())

    def entries(self, name: str) -> Iterable[Entry]:
        return self._changed.get(name, tuple)()

    def _look_at_file(self, reader: Reader, file: Path) -> None:
        name = str(file)
        before = self._done.get(name, "")
        is_foreign = before.startswith(_ELSEWHERE) and not self._folders.holds(before[len(_ELSEWHERE) :])
        self.stamps[name] = before if is_foreign else stamp(file)
        if self.stamps[name] == before:
            return
        try:
            folder = folder_of(reader, file)
        except OSError as error:
            self._changed[name] = partial(_fail, error)
            return
        if isinstance(folder, Skipped):
            self._changed[name] = lambda: [folder]
        elif folder and self._folders.holds(folder):
            conversation = TranscriptItems(agent=reader.agent, session=file.stem, file=name, folder=folder)
            self._changed[name] = partial(self._items.of, name, conversation, events_in(reader, file))
        elif folder:
            # A worktree may yet be added at that folder, but deleting a nested repository gives us nothing.
            self.stamps[name] = _ELSEWHERE + ("" if self._folders.is_nested(folder) else folder[:4096])

    def _look_at_database(self, file: Path) -> None:
        if not (state := opencode.stamp_of(file)):
            return
        # Its sessions' names sort before its own, so it counts as done only when they do.
        whole, prefix = str(file), f"{file.parent}#"
        self.stamps[whole] = " ".join([state, *sorted(map(str, self._folders.checkouts))])
        known = {name: before for name, before in self._done.items() if name.startswith((whole, prefix))}
        if known.get(whole) == self.stamps[whole] and all(known.values()):
            self.stamps |= known
            return
        try:
            sessions = opencode.sessions(file, self._folders)
        except OSError as error:
            self.stamps = {**known, **self.stamps}
            self._changed[whole] = partial(_fail, error)
            return
        for session, (folder, progress) in sessions.items():
            name = prefix + session
            conversation = TranscriptItems(agent="opencode", session=session, file=str(file), folder=folder)
            self.stamps[name] = progress
            self._changed[name] = partial(self._items.of, name, conversation, opencode.events(file, session))


def folder_of(reader: Reader, file: Path) -> str | Skipped | None:
    """None for a session in which nothing has happened yet."""
    if os.path.islink(file) or not os.path.isfile(file):  # noqa: PTH113, PTH114 - these never raise
        return Skipped(reference=str(file), reason="it is not a plain file")
    unknown = Skipped(reference=str(file), reason="it does not say which folder it belongs to")
    if reader.folder_of:
        return reader.folder_of(file) or unknown
    problem = None
    with contextlib.closing(events_in(reader, file)) as events:
        for event in events:
            if isinstance(event, Moved) and event.folder:
                return event.folder
            if isinstance(event, Said | Malformed | Skipped):
                problem = unknown
    return problem


def events_in(reader: Reader, file: Path) -> Generator[Event | Skipped, None, None]:
    damaged: list[Skipped] = []

    def records() -> Records:
        for line in json_objects(file, str(file), is_log=True):
            if isinstance(line, Skipped):
                damaged.append(line)
            else:
                yield line

    yield from reader.events(records())
    yield from damaged


def _fail(error: OSError) -> Iterator[Entry]:
    """When its turn comes, so that it is listed as skipped and tried again."""
    raise error

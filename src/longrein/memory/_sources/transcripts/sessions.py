"""The sessions that the agents have on record for a checkout, whoever began them."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from longrein.memory._sources.folders import Folders
from longrein.memory._sources.transcripts import opencode
from longrein.memory._sources.transcripts.events import Opened, Said
from longrein.memory._sources.transcripts.reader import Reader
from longrein.memory._sources.transcripts.survey import READERS, events_in, folder_of

_FILES_READ = 500
_EVENTS_READ = 200


@dataclass(frozen=True, kw_only=True)
class RecordedSession:
    agent: str
    id: str
    folder: Path
    used_at: float
    first_words: str = ""


def recorded_sessions(checkout: Path, *, since: float = 0) -> Iterator[RecordedSession]:
    """The last used first. Files are read only as far as the caller goes."""
    folders = Folders(checkout)
    folders.checkouts = {checkout}  # A session goes on in the tree where it began.
    in_database = []
    with contextlib.suppress(OSError):
        if opencode.stamp_of(file := opencode.database()):
            in_database = [
                RecordedSession(agent="opencode", id=name, folder=Path(folder), used_at=at, first_words=title)
                for name, folder, title, at in opencode.last_used(file, folders)
                if at > since
            ]
    files = [(_used_at(file), reader, file) for reader in READERS for file in reader.files()]
    for used_at, reader, file in sorted(files, key=lambda each: each[0], reverse=True)[:_FILES_READ]:
        while in_database and in_database[0].used_at > used_at:
            yield in_database.pop(0)
        with contextlib.suppress(OSError):
            if used_at > since and (session := _session_in(reader, file, folders, used_at)):
                yield session
    yield from in_database


def _used_at(file: Path) -> float:
    with contextlib.suppress(OSError):
        return file.stat().st_mtime
    return 0


def _session_in(reader: Reader, file: Path, folders: Folders, used_at: float) -> RecordedSession | None:
    """None for another project's, a subagent's, or one in which the user has said nothing."""
    if not (isinstance(folder := folder_of(reader, file), str) and folders.holds(folder)):
        return None
    name = file.stem
    with contextlib.closing(events_in(reader, file)) as events:
        for event in islice(events, _EVENTS_READ):
            if isinstance(event, Opened):
                name = event.session
            elif isinstance(event, Said) and event.role == "user":
                place = Path(os.path.realpath(folder))
                return RecordedSession(
                    agent=reader.agent, id=name, folder=place, used_at=used_at, first_words=event.text
                )
    return None

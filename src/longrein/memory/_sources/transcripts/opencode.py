"""OpenCode's sessions. Their database also holds credentials, so only three of its tables are queried."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longrein._core.disk.database import read_only
from longrein.memory._model.contract import Skipped
from longrein.memory._sources.folders import Folders, path_from_environment
from longrein.memory._sources.lines import LINE_LIMIT
from longrein.memory._sources.transcripts.events import Edited, Event, Said
from longrein.memory._sources.transcripts.reader import Record

_SESSIONS = (
    "SELECT CAST(id AS TEXT), CAST(directory AS TEXT) FROM session WHERE parent_id IS NULL AND id NOTNULL"
)
_PROGRESS = "SELECT count(*), total(time_updated) FROM {} WHERE session_id = ?"
_PARTS = """
    SELECT part.id, message.time_created,
        CASE WHEN length(message.data) <= :limit THEN message.data END,
        CASE WHEN length(part.data) <= :limit THEN part.data END
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = :session ORDER BY message.time_created, message.id, part.id
"""


def database() -> Path:
    folder = path_from_environment("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return folder / (os.environ.get("OPENCODE_DB") or "opencode.db")


def stamp_of(file: Path) -> str:
    """Leaves out what merely reading does: that makes an empty log, and can touch its owner."""
    parts = []
    for name in (file, f"{file}-wal"):
        with contextlib.suppress(OSError):
            if (status := Path(name).stat()).st_size:
                parts.append(f"{status.st_size} {status.st_mtime_ns}")
    return " ".join(parts)


def sessions(file: Path, folders: Folders) -> dict[str, tuple[str, str]]:
    """The project's sessions, each with its folder and a stamp that changes when it does."""
    found = {}
    with _opened(file) as connection:
        for session, folder in connection.execute(_SESSIONS).fetchall():
            if folder and folders.holds(folder):
                progress = [
                    connection.execute(_PROGRESS.format(table), (session,)).fetchone()
                    for table in ("message", "part")
                ]
                found[session] = (folder, str(progress))
    return found


def last_used(file: Path, folders: Folders) -> list[tuple[str, str, str, float]]:
    """The project's sessions, each with its folder, title and last use. The newest is first."""
    query = "SELECT id, directory, title, time_updated / 1000.0 FROM session WHERE parent_id IS NULL"
    with _opened(file) as connection:
        rows = connection.execute(f"{query} ORDER BY time_updated DESC").fetchall()
    return [row for row in rows if isinstance(row[1], str) and folders.holds(row[1])]


def events(file: Path, session: str) -> Iterator[Event | Skipped]:
    with _opened(file) as connection:
        for part_id, when, *data in connection.execute(_PARTS, {"session": session, "limit": LINE_LIMIT}):
            match [_parsed(text) for text in data]:
                case [{"role": str()} as message, {"type": str(kind)} as part] if (
                    kind != "text" or isinstance(part.get("text"), str)
                ):
                    yield from _translate(message, part, when)
                case _:
                    reason = "it is over 4 MB" if None in data else "it is not shaped like a message"
                    yield Skipped(reference=f"{file}#{part_id}", reason=reason)


def _translate(message: Record, part: Record, when: object) -> Iterator[Event]:
    if message.get("summary") is True or part.get("synthetic") or part.get("ignored"):
        return
    match message, part:
        case {"role": "user" | "assistant" as role}, {"type": "text", "text": str(text)}:
            if not (_is_open(part, "start", "end") and _is_open(message, "created", "completed")):
                # A fork gives its copies new ids, and keeps their times.
                yield Said(key=f"{when} {role} {text}", role=role, text=text, when=when, line=0)
        case _, {
            "tool": "write" | "edit",
            "state": {"status": "completed", "input": {"filePath": str(path)}},
        }:
            yield Edited(path)


def _is_open(record: Record, start: str, end: str) -> bool:
    return isinstance(time := record.get("time"), dict) and start in time and end not in time


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    """Fails with OSError, like any other file."""
    try:
        with read_only(file, timeout=1) as opened:
            opened.text_factory = lambda data: data.decode(errors="replace")
            yield opened
    except sqlite3.Error as error:
        raise OSError(str(error)) from None

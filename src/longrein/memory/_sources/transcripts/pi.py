"""Pi's sessions. Each is a tree, and all of its branches are read."""

import os
from collections.abc import Iterator
from pathlib import Path

from longrein._core.tables import tables
from longrein.memory._sources.folders import path_from_environment
from longrein.memory._sources.transcripts.events import Edited, Event, Malformed, Moved, Opened, Said
from longrein.memory._sources.transcripts.reader import Reader, Records, text_of


def _files() -> Iterator[Path]:
    sessions = path_from_environment("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions"
    yield from sessions.glob("*/*.jsonl")
    if os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
        yield from path_from_environment("PI_CODING_AGENT_SESSION_DIR", sessions).glob("*.jsonl")


def _events(records: Records) -> Iterator[Event]:
    edits: dict[str, str] = {}
    for line, record in records:
        match record:
            case {"type": "session", "id": str(session), "cwd": str(folder)}:
                yield Moved(folder)
                yield Opened(session)
            case {
                "id": str(key),
                "message": {"role": "user" | "assistant" as role, "content": str() | list() as content},
            }:
                when = record.get("timestamp")  # An id alone is unique only in its session.
                yield Said(key=f"{key} {when}", role=role, text=text_of(content), when=when, line=line)
                for block in tables(content):
                    match block:
                        case {"id": str(call), "name": "write" | "edit", "arguments": {"path": str(path)}}:
                            edits[call] = path
            case {"message": {"toolCallId": str(call), "isError": False}} if call in edits:
                yield Edited(edits.pop(call))
            case {"message": {"role": str(role)}} if role not in ("user", "assistant"):
                pass
            case {"type": "message"}:
                yield Malformed(line)


READER = Reader(agent="pi", files=_files, events=_events)

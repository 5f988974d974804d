"""Qwen Code's sessions."""

from collections.abc import Iterator
from pathlib import Path

from longrein._core.tables import tables
from longrein.memory._sources.folders import path_from_environment
from longrein.memory._sources.transcripts.events import Edited, Event, Malformed, Moved, Said
from longrein.memory._sources.transcripts.reader import Reader, Records, text_of


def _files() -> Iterator[Path]:
    return path_from_environment("QWEN_RUNTIME_DIR", path_from_environment("QWEN_HOME", "~/.qwen")).glob(
        "projects/*/chats/*.jsonl"
    )


def _events(records: Records) -> Iterator[Event]:
    edits: dict[str, str] = {}
    for line, record in records:
        if isinstance(folder := record.get("cwd"), str):
            yield Moved(folder)
        when = record.get("timestamp")
        match record:
            case {"isSidechain": True}:
                pass
            case {"type": "user", "uuid": str(key), "message": {"parts": list(parts)}}:
                if record.get("provenance", "real_user") == "real_user":
                    yield Said(key=key, role="user", text=text_of(parts), when=when, line=line)
            case {"type": "assistant", "uuid": str(key), "message": {"parts": list(parts)}}:
                yield Said(key=key, role="assistant", text=text_of(parts), when=when, line=line)
                for part in tables(parts):
                    match part.get("functionCall"):
                        case {
                            "id": str(call),
                            "name": "write_file" | "edit",
                            "args": {"file_path": str(path)},
                        }:
                            edits[call] = path
            case {"toolCallResult": {"callId": str(call), "status": "success"}} if call in edits:
                yield Edited(edits.pop(call))
            case {"type": "user" | "assistant"}:
                yield Malformed(line)


READER = Reader(agent="qwen", files=_files, events=_events)

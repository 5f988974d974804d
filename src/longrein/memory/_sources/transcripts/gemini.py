"""Gemini CLI's sessions. Each is a log of changes to a list of messages, which is replayed here."""

import os
from collections.abc import Iterator
from pathlib import Path

from longrein._core.tables import tables
from longrein.memory._sources.folders import path_from_environment
from longrein.memory._sources.transcripts.events import Edited, Event, Malformed, Opened, Retracted, Said
from longrein.memory._sources.transcripts.reader import Reader, Record, Records, text_of

_NOT_TYPED = ("<session_context>", "<hook_context>", "<state_snapshot>")
_REFERENCED_FILES = "--- Content from referenced files ---"
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"


def _files() -> Iterator[Path]:
    return path_from_environment("GEMINI_CLI_HOME", "~").glob(".gemini/tmp/*/chats/session-*.jsonl")


def _folder_of(file: Path) -> str | None:
    marker = file.parents[1] / ".project_root"
    return os.fsdecode(marker.read_bytes()).strip() if marker.is_file() else None


class _ChangeLog:
    def __init__(self) -> None:
        self.messages: dict[str, tuple[int, Record]] = {}
        self.seen: set[str] = set()
        self._summary: str | None = None

    def apply(self, line: int, record: Record) -> bool:
        """False if the record makes no sense."""
        match record:
            case {"$rewindTo": str(key)} if key in self.messages:
                self._rewind(key)
            case {"$patch": dict(patch)}:
                self._patch(patch)
            case {"$set": {"messages": list(messages)}}:
                self.messages.clear()
                for message in tables(messages):
                    self._add(line, message)
            case {"$set": dict()} | {"sessionId": str()}:
                pass
            case _:
                return self._add(line, record)
        return True

    def _add(self, line: int, message: Record) -> bool:
        match message:
            case {"id": str(key), "type": str(kind), "content": str() | list() | dict() as content}:
                if kind == "gemini" and text_of(content) == _AFTER_SUMMARY and key not in self.seen:
                    self._summary = next(reversed(self.messages), None)
                self.messages[key] = (line, message)
                self.seen.add(key)
                return True
        return False

    def _patch(self, patch: Record) -> None:
        for update in (patch, *tables(patch.get("updates"))):
            match update:
                case {"id": str(key), "content": content} if key in self.messages:
                    self.messages[key][1]["content"] = content
        if not isinstance(removed := patch.get("removeIds"), list):
            return
        if self._summary in self.messages:
            # Compression swaps old messages for a summary and copies. They were said all the same.
            self._rewind(self._summary)
        else:
            for key in removed:
                self.messages.pop(str(key), None)

    def _rewind(self, key: str | None) -> None:
        while key in self.messages:
            self.messages.popitem()


def _events(records: Records) -> Iterator[Event]:
    log = _ChangeLog()
    for line, record in records:
        if isinstance(session := record.get("sessionId"), str):
            yield Opened(session)
        if not log.apply(line, record):
            yield Malformed(line)
    yield from map(Retracted, sorted(log.seen - log.messages.keys()))
    for key, (line, message) in log.messages.items():
        yield from _translate(key, line, message)


def _translate(key: str, line: int, message: Record) -> Iterator[Event]:
    text, when = text_of(message.get("displayContent") or message["content"]), message.get("timestamp")
    if message["type"] == "gemini":
        yield Said(key=key, role="assistant", text=text, when=when, line=line, revisable=True)
    elif message["type"] == "user" and not text.lstrip().startswith(_NOT_TYPED):
        text = text.partition(_REFERENCED_FILES)[0]
        yield Said(key=key, role="user", text=text, when=when, line=line, revisable=True)
    for call in tables(message.get("toolCalls")):
        match call:
            case {"name": "write_file" | "replace", "status": "success", "args": {"file_path": str(path)}}:
                yield Edited(path)


READER = Reader(agent="gemini", files=_files, events=_events, folder_of=_folder_of)

"""Claude Code's sessions."""

from collections.abc import Iterator
from pathlib import Path

from longrein.memory._sources.folders import path_from_environment
from longrein.memory._sources.transcripts.events import Edited, Event, Malformed, Moved, Said
from longrein.memory._sources.transcripts.reader import Reader, Record, Records, texts_in

_NOT_SPEECH = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_NOT_TYPED = ("<command-", "<local-command-", "<bash-", "<task-notification>", "[Request interrupted")


def _files() -> Iterator[Path]:
    return path_from_environment("CLAUDE_CONFIG_DIR", "~/.claude").glob("projects/*/*.jsonl")


def _events(records: Records) -> Iterator[Event]:
    for line, record in records:
        if isinstance(folder := record.get("cwd"), str):
            yield Moved(folder)
        if not any(map(record.get, _NOT_SPEECH)):
            yield from _translate(line, record)


def _translate(line: int, record: Record) -> Iterator[Event]:
    when = record.get("timestamp")
    match record:
        case {"toolUseResult": {"filePath": str(path), "structuredPatch": _}}:
            yield Edited(path)
        case {"message": {"model": "<synthetic>"}}:
            pass
        case {"type": "assistant", "uuid": str(key), "message": {"content": str() | list() as content}}:
            yield Said(key=key, role="assistant", text="\n".join(texts_in(content)), when=when, line=line)
        case {"type": "user", "uuid": str(key), "message": {"content": str() | list() as content}} | {
            "uuid": str(key),
            "attachment": {"type": "queued_command", "prompt": content},  # Sent while a turn ran.
        }:
            if typed := [text for text in texts_in(content) if not text.lstrip().startswith(_NOT_TYPED)]:
                yield Said(key=key, role="user", text="\n".join(typed), when=when, line=line)
        case {"type": "user" | "assistant"}:
            yield Malformed(line)


READER = Reader(agent="claude", files=_files, events=_events)

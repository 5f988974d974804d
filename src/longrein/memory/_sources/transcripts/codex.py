"""Codex's sessions. Its `response_item` records repeat the conversation as raw model input."""

from collections.abc import Iterator
from pathlib import Path

from longrein.memory._sources.folders import path_from_environment
from longrein.memory._sources.transcripts.events import Edited, Event, Malformed, Moved, Opened, Said
from longrein.memory._sources.transcripts.reader import Reader, Record, Records, text_of


def _files() -> Iterator[Path]:
    home = path_from_environment("CODEX_HOME", "~/.codex")
    yield from home.glob("sessions/*/*/*/rollout-*.jsonl")
    yield from home.glob("archived_sessions/rollout-*.jsonl")


def _events(records: Records) -> Iterator[Event]:
    last = None
    for line, record in records:
        match record:
            case {"type": "session_meta" | "turn_context", "payload": {"cwd": str(folder)} as payload}:
                yield Moved(folder)
                match payload:
                    case {"source": {"subagent": _}}:  # Its "user" is another agent.
                        return
                    case {"id": str(session)} if line == 1:  # A fork repeats its parent's after its own.
                        yield Opened(session)
            case {"type": "event_msg", "payload": dict(payload)}:
                for event in _translate(line, payload, record.get("timestamp")):
                    if isinstance(event, Said):  # One message may be written in both forms.
                        is_item = payload["type"] == "item_completed"
                        if last == (event.role, event.text, not is_item):
                            last = None
                            continue
                        last = (event.role, event.text, is_item)
                    yield event


def _translate(line: int, payload: Record, when: object) -> Iterator[Event]:
    match payload:
        case {"type": "item_completed", "item": {"type": "UserMessage" | "AgentMessage" as kind} as item}:
            if isinstance(item.get("id"), str) and isinstance(item.get("content"), list):
                yield Said(
                    key=f"{payload.get('turn_id') or when} {item['id']}",
                    role="user" if kind == "UserMessage" else "assistant",
                    text=text_of(item["content"]),
                    when=when,
                    line=line,
                )
            else:
                yield Malformed(line)
        case {"type": "user_message" | "agent_message" as kind, "message": str(text)}:
            yield Said(
                key=f"{when} {kind} {text}",
                role="user" if kind == "user_message" else "assistant",
                text=text,
                when=when,
                line=line,
            )
        case {"type": "user_message" | "agent_message"}:
            yield Malformed(line)
        case {"item": {"type": "FileChange", "status": "completed", "changes": dict(changes)}}:
            yield from map(Edited, changes)


READER = Reader(agent="codex", files=_files, events=_events)

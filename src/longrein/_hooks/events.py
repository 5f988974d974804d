"""A hook's input, in the terms of a session's events."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from longrein._core.tables import table, tables
from longrein._core.text import one_line
from longrein._core.values import Event
from longrein._hooks import protocol
from longrein.agents import FileChanged, ToolCompleted, ToolStarted
from longrein.agents._internal import EditBegins, common_name, only_looks, resolve, shown

_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_PATH_IN_A_PATCH = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$"
_FAR_PATH = r"""(?<![^\s'"=])(?:/|~/|\.\./|\.[\w-]*/?worktrees/)[^\s'";&|<>()]+"""
_PROMPT_KEPT = 1_000_000


@dataclass(frozen=True, kw_only=True)
class HookEvent:
    name: str
    kind: str
    folder: str
    turn_key: str
    """The same for all that belongs to one prompt. Empty if the agent has none."""
    transcript: Path | None
    tells_of_every_call: bool
    """Our own modules, for Pi and OpenCode, promise it."""
    is_a_subagents: bool
    text: str
    """The prompt, or at a stop the agent's last message."""
    has_subagents_at_work: bool
    commands_at_work: frozenset[str]
    """The ids of those in the background."""
    tool: str
    tool_input: Mapping[str, Any]
    call_id: str

    @classmethod
    def of(cls, sent: Mapping[str, Any]) -> Self:
        def text(*keys: str) -> str:
            return next((value for key in keys if isinstance(value := sent.get(key), str)), "")

        kind = protocol.KINDS[name := text("hook_event_name")]
        said = ("last_assistant_message", "prompt_response") if kind == protocol.STOP else ("prompt",)
        at_work = [task for task in tables(sent.get("background_tasks")) if task.get("status") == "running"]
        return cls(
            name=name,
            kind=kind,
            folder=text("cwd"),
            turn_key=text("prompt_id", "turn_id"),
            transcript=Path(path) if (path := text("transcript_path")) else None,
            tells_of_every_call=sent.get("tells_of_every_call") is True,
            is_a_subagents=bool(text("agent_id")),
            text=text(*said)[:_PROMPT_KEPT],
            has_subagents_at_work=any(task.get("type") == "subagent" for task in at_work),
            commands_at_work=frozenset(
                str(task.get("id")) for task in at_work if task.get("type") != "subagent"
            ),
            tool=text("tool_name"),
            tool_input=table(sent, "tool_input"),
            call_id=text("tool_use_id") or f"{hash(json.dumps(sent.get('tool_input'))):x}",
        )

    @property
    def tells_of_a_commands_end(self) -> bool:
        return self.text.lstrip().startswith("<task-notification>")

    @property
    def edited(self) -> list[Path]:
        return [resolve(path, Path(self.folder)) for path in self._edited()]

    @property
    def places(self) -> list[Path]:
        """Where a call may write: its files, or those paths in its command that may lead elsewhere."""
        command = self.tool_input.get("command")
        if self.edited or not isinstance(command, str) or only_looks(command):
            return self.edited
        words = [*dict.fromkeys(re.findall(_FAR_PATH, command[:10_000]))][:20]
        return [resolve(word, Path(self.folder)) for word in words]

    def as_session_events(self, project: Path) -> Iterator[Event]:
        files = self.edited
        names = [shown(file, project) for file in files]
        if self.kind == protocol.CALL:
            about = [*names, *(self.tool_input.get(key) for key in ("command", *_PATH_KEYS, "pattern"))]
            summary = next((each for each in about if isinstance(each, str)), "")
            yield ToolStarted(
                id=self.call_id, name=self.tool, summary=one_line(summary, 2000), input=self.tool_input
            )
            inside = (file for file in files if file.is_relative_to(project))
            yield from (EditBegins.of(file, project, is_held_back=True) for file in inside)
        else:
            yield from (FileChanged(path=name) for name in names)
            yield ToolCompleted(id=self.call_id, ok=True)

    def _edited(self) -> list[str]:
        if common_name(self.tool) not in ("edit", "write"):
            return []
        texts = {key: value for key, value in self.tool_input.items() if isinstance(value, str)}
        named = [texts[key] for key in _PATH_KEYS if key in texts]
        return named or re.findall(_PATH_IN_A_PATCH, "\n".join(texts.values()))

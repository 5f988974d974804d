"""A tool call, pieced together from its updates, and what it means to the access policy."""

import asyncio
import json
import math
import re
from pathlib import Path
from typing import Any

from longrein._core.tables import table, tables
from longrein.agents._access.paths import glob_reach, resolve
from longrein.agents._access.policy import Action
from longrein.agents._access.tools import common_name, new_text_in
from longrein.agents._transport.wire import Record

_PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "dir_path")
_FOLDER_ARGUMENTS = ("workdir", "directory", "dir_path", "cwd")
_PATCHED_FILE = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$"
_GEMINI_FOLDER = r"\[(?:current working directory|in) (.*?)\](?: \(|$| \[)"
QUESTION_TOOL = "ask_user_question"
_HARMLESS = (
    *("skill", "activate_skill", "tool_search", "update_topic", QUESTION_TOOL),
    *("todowrite", "todo_write", "write_todos"),
)
_EDITING = ("edit", "delete", "move")
_RISK = {"read": 1, "search": 1, "edit": 2, "delete": 2, "move": 3, "execute": 4}


class AcpCall:
    def __init__(self, call_id: str) -> None:
        self.id = call_id
        self.name = ""
        self.kind = ""
        self.title = ""
        self.arguments: dict[str, Any] = {}
        self.output = ""
        self.announced = False
        self.running = asyncio.Event()
        """Set once the agent has said all that it will say of the call before running it."""
        self._paths: dict[str, None] = {}
        self._first_text = ""
        self._diffs: list[Record] = []

    def update(self, fields: Record) -> None:
        """No update makes it look safer: its kind can only get riskier, and no path is forgotten."""
        title, kind = fields.get("title"), fields.get("kind")
        self.title = title if isinstance(title, str) else self.title
        if isinstance(kind, str) and (not self.kind or _RISK.get(kind, 0) > _RISK.get(self.kind, math.inf)):
            self.kind = kind
        self.name = self.name or self._name_in(fields)
        self.arguments |= table(fields, "rawInput")
        content = tables(fields.get("content"))
        self._diffs = [part for part in content if part.get("type") == "diff"] or self._diffs
        for place in (*tables(fields.get("locations")), *content):
            if isinstance(path := place.get("path"), str):
                self._paths[path] = None
        if texts := [text for part in content if isinstance(text := table(part, "content").get("text"), str)]:
            self.output = "\n".join(texts)
            self._first_text = self._first_text or self.output
        if fields.get("status") in ("in_progress", "completed", "failed"):
            self.running.set()

    def paths(self, folder: Path) -> tuple[Path, ...]:
        named = [value for key in _PATH_ARGUMENTS if isinstance(value := self.arguments.get(key), str)]
        patched = [
            path.strip() for path in re.findall(_PATCHED_FILE, str(self.arguments.get("patchText", "")))
        ]
        return tuple(
            dict.fromkeys(resolve(path, folder) for path in (*self._paths, *named, *patched) if path)
        )

    def action(self, folder: Path, *, command_in_title: bool) -> Action:
        """A call that cannot be understood needs approval each time."""
        tool, paths = self.name or self.kind or "tool", self.paths(folder)
        detail = json.dumps(self.arguments, ensure_ascii=False) if self.arguments else ""
        if self.kind == "execute":
            command = self.arguments.get("command", self.title if command_in_title else None)
            if isinstance(command, str):
                cwd = self._cwd(folder, command_in_title)
                return Action(kind="command", tool=tool, command=command, cwd=cwd)
        elif self.kind in _EDITING and paths:
            if self.kind != "move" or len(paths) > 1:  # Otherwise one of its ends is unknown.
                text = new_text_in(self.arguments) or new_text_in(*self._diffs)
                return Action(kind="edit", tool=tool, paths=paths, detail=text)
        elif self.name in _HARMLESS:
            return Action(kind="tool", tool=tool, harmless=True)
        elif self.kind == "read" and paths:
            return Action(kind="read", tool=tool, paths=paths)
        elif self.kind == "search" and common_name(self.name) in ("glob", "grep", "ls", ""):
            return Action(kind="read", tool=tool, paths=self._searched(folder))
        elif self.name and self.kind not in (*_EDITING, "read"):
            target = str(self.arguments.get("url", self.title if self.kind == "fetch" else ""))
            return Action(kind="tool", tool=tool, target=target, detail=detail)
        return Action(kind="tool", tool=self.title or tool, detail=detail, once=True)

    def _searched(self, folder: Path) -> tuple[Path, ...]:
        pattern = str(self.arguments.get("pattern", "")) if common_name(self.name) == "glob" else ""
        return tuple(resolve(glob_reach(pattern), top) for top in self.paths(folder) or (folder,))

    def _cwd(self, folder: Path, in_text: bool) -> Path:
        if in_text:
            found = re.match(_GEMINI_FOLDER, self._first_text, re.DOTALL)
            return resolve(found[1], folder) if found else Path("/")
        given = next((self.arguments[key] for key in _FOLDER_ARGUMENTS if self.arguments.get(key)), ".")
        return resolve(str(given), folder)

    def _name_in(self, fields: Record) -> str:
        """The protocol has no field for it, so each agent has a place of its own."""
        if isinstance(name := table(fields, "_meta").get("toolName"), str):
            return name
        if found := re.match(r"(\w+)__\1_\d", self.id):
            return found[1]
        bare = fields.get("sessionUpdate") == "tool_call" and re.fullmatch(r"[a-z][\w-]*", self.title)
        return self.title if bare else ""

"""A tool call, pieced together from its updates, and what it means to the access policy."""

import asyncio
import json
import re
from pathlib import Path
from typing import Any

from longrein._core.tables import table, tables
from longrein.agents._policy import Action, glob_reach, resolve
from longrein.agents._tools import common_name
from longrein.agents._wire import Record

_PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "dir_path")
_FOLDER_ARGUMENTS = ("workdir", "directory", "dir_path", "cwd")
_PATCHED_FILE = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$"
_GEMINI_FOLDER = r"\[(?:current working directory|in) (.*?)\](?: \(|$| \[)"
_HARMLESS = (
    "skill",
    "activate_skill",
    "tool_search",
    "todowrite",
    "todo_write",
    "write_todos",
    "update_topic",
)


class Call:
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

    def update(self, fields: Record) -> None:
        """What was said first of its name and kind stands; no path is ever forgotten."""
        title, kind = fields.get("title"), fields.get("kind")
        self.title = title if isinstance(title, str) else self.title
        self.kind = self.kind or (kind if isinstance(kind, str) else "")
        self.name = self.name or self._name_in(fields)
        self.arguments |= table(fields, "rawInput")
        content = tables(fields.get("content"))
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

    def action(self, folder: Path, *, command_in_title: bool) -> Action | None:
        """None for a call that touches nothing. One that cannot be understood needs approval each time."""
        tool, detail = self.name or self.kind or "tool", json.dumps(self.arguments, ensure_ascii=False)
        if self.name in _HARMLESS:
            return None
        if self.kind == "execute":
            command = self.arguments.get("command", self.title if command_in_title else None)
            if isinstance(command, str):
                return Action(
                    kind="command", tool=tool, command=command, cwd=self._cwd(folder, command_in_title)
                )
        elif self.kind in ("edit", "delete", "move") and (paths := self.paths(folder)):
            return Action(kind="edit", tool=tool, paths=paths)
        elif self.kind == "read" and (paths := self.paths(folder)):
            return Action(kind="read", tool=tool, paths=paths)
        elif self.kind == "search" and common_name(self.name) in ("glob", "grep", "ls", ""):
            return Action(kind="read", tool=tool, paths=self._searched(folder))
        elif self.name and self.kind not in ("edit", "delete", "move", "read"):
            target = str(self.arguments.get("url", self.title if self.kind == "fetch" else ""))
            return Action(kind="tool", tool=tool, target=target, detail=detail if self.arguments else "")
        return Action(
            kind="tool", tool=self.title or tool, detail=detail if self.arguments else "", once=True
        )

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

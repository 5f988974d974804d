"""Claude Code's tool calls, in the access policy's terms."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from longrein.agents._access.paths import glob_reach, resolve
from longrein.agents._access.policy import Action
from longrein.agents._access.tools import new_text_in

EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_HARMLESS = (
    *("AskUserQuestion", "Skill", "ToolSearch", "ListMcpResourcesTool"),
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
)


def action_for(tool: str, arguments: Mapping[str, Any], cwd: Path) -> Action:
    # Starting a subagent is harmless, since its own calls come here one by one.
    if tool in _HARMLESS or (tool in ("Agent", "Task") and not arguments.get("isolation")):
        return Action(kind="tool", tool=tool, harmless=True)
    if tool == "Bash":
        return Action(kind="command", tool=tool, command=str(arguments.get("command", "")), cwd=cwd)
    if (file := file_of(arguments)) and tool in ("Read", *EDIT_TOOLS):
        paths, detail = (resolve(file, cwd),), new_text_in(arguments)
        return Action(kind="read" if tool == "Read" else "edit", tool=tool, paths=paths, detail=detail)
    if tool in ("Glob", "Grep"):
        folder = resolve(str(arguments.get("path") or ".").strip(), cwd)
        pattern = str(arguments.get("pattern", "")) if tool == "Glob" else ""
        return Action(kind="read", tool=tool, paths=(resolve(glob_reach(pattern), folder),))
    target = _host(str(arguments.get("url"))) if tool == "WebFetch" else ""
    return Action(kind="tool", tool=tool, target=target, detail=json.dumps(arguments, ensure_ascii=False))


def file_of(arguments: Mapping[str, Any]) -> str:
    # Claude trims the path before it opens it.
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "").strip()


def summary(arguments: Mapping[str, Any]) -> str:
    telling = ("command", "pattern", "url", "query", "skill", "description", "subject")
    return next((str(arguments[key]) for key in telling if key in arguments), "")


def _host(url: str) -> str:
    try:
        return urlsplit(url.replace("\\", "/")).hostname or url
    except ValueError:
        return url

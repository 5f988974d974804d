"""DevBridge's devbridge.config.json, as the tables of our own config."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from longrein._core.settings_reader import SettingsReader
from longrein._core.text import decode
from longrein.agents._tools import common_name

FILE_NAME = "devbridge.config.json"

_TOP = ("telegram", "projects", "project", "commands", "plugins", "defaults", "notifications", "$schema")
_OURS_TOO = ("agents", "memory", "pass_env", "verify", "voice")
_PROJECT = {
    "path": "path",
    "adapter": "agent",
    "model": "model",
    "description": "description",
    "permission_level": "access",
    "allowed_tools": None,
    "skip_permissions": None,
    "name": None,
}
_DEFAULTS = {
    "stream_timeout": "timeout",
    "inactivity_timeout": "idle_timeout",
    "command_timeout": "command_timeout",
    "session_ttl_hours": "session_ttl_hours",
    "approval_timeout": "approval_timeout",
    **dict.fromkeys(("adapter", "model", "timeout", "max_message_length")),
}
_NOTIFICATIONS = ("enabled", "port", "bind", "secret", "github_events", "watched_branches")
_READING = {"read", "glob", "grep", "ls"}
_TOOLS_OF = {"readonly": _READING, "read-write": _READING | {"edit", "write"}}


def spelling(message: str) -> str:
    """An error about our key, with the name that it has in their file."""
    for theirs, ours in _DEFAULTS.items():
        message = message.replace(f"limits.{ours} ", f"defaults.{theirs} ")
    message = re.sub(r"^(projects\..*?)\.agent ", r"\1.adapter ", message)
    message = re.sub(r"^(projects\..*?)\.access ", r"\1.permission_level ", message)
    message = message.replace("notifications.max_per", "notifications.rate_limit.max_per")
    return re.sub(
        r"Start it with \[.*", "Put it in braces.", message.replace("telegram.max_m", "defaults.max_m")
    )


def translate(reader: SettingsReader, data: bytes) -> tuple[dict[str, Any], list[str]]:
    translation = _Translation(reader)
    return translation.document(_parse(reader, data)), translation.warnings


def _parse(reader: SettingsReader, data: bytes) -> object:
    reader.check_size(data)
    try:
        return json.loads(decode(data).rstrip("\x1a\0"))
    except (ValueError, RecursionError) as error:
        reader.fail(f"{error}.", "Correct it: JSON has no comments, and no comma before a closing bracket.")


class _Translation:
    def __init__(self, reader: SettingsReader) -> None:
        self._reader = reader
        self.warnings: list[str] = []

    def document(self, value: object) -> dict[str, Any]:
        top = self._table(value, "", (*_TOP, *_OURS_TOO))
        defaults = self._table(top.get("defaults", {}), "defaults", _DEFAULTS)
        telegram = self._table(
            top.get("telegram", {}), "telegram", ("bot_token", "allowed_users", "allowed_groups")
        )
        if "max_message_length" in defaults:
            telegram["max_message_length"] = defaults["max_message_length"]
        if "projects" not in top and "project" in top:
            top["projects"] = {
                str(self._reader.table(top["project"], "project").get("name", "default")): top["project"]
            }
        commands = self._reader.table(top.get("commands", {}), "commands")
        document = {
            **{name: top[name] for name in ("plugins", *_OURS_TOO) if name in top},
            "telegram": telegram,
            "limits": {
                ours: defaults[theirs] for theirs, ours in _DEFAULTS.items() if ours and theirs in defaults
            },
            "commands": {
                name: line.split() if isinstance(line, str) else line for name, line in commands.items()
            },
            "projects": {
                name: self._project(f"projects.{name}", entry, defaults)
                for name, entry in self._reader.table(top.get("projects", {}), "projects").items()
            },
        }
        if "notifications" in top:
            entry = self._table(top["notifications"], "notifications", (*_NOTIFICATIONS, "rate_limit"))
            rate = self._table(
                entry.pop("rate_limit", {}),
                "notifications.rate_limit",
                ("max_per_minute", "cooldown_seconds"),
            )
            document["notifications"] = entry | {
                name: rate[name] for name in rate.keys() - {"cooldown_seconds"}
            }
        return document

    def _project(self, key: str, value: object, defaults: Mapping[str, Any]) -> dict[str, Any]:
        entry = self._table(value, key, _PROJECT)
        project = {"agent": "claude"} | ({"model": defaults["model"]} if "model" in defaults else {})
        project |= {ours: entry[theirs] for theirs, ours in _PROJECT.items() if ours and theirs in entry}
        level = str(project.get("access", "readonly"))
        if entry.get("skip_permissions") and level != "full":
            self.warnings.append(
                f"{key}.skip_permissions is ignored: it would go beyond {level}, which still holds."
            )
        if written := entry.get("allowed_tools"):
            listed = self._reader.strings(
                written if isinstance(written, list) else [written], f"{key}.allowed_tools"
            )
            tools = re.findall(r"[\w-]+", re.sub(r"\([^)]*\)", "", ",".join(listed)))
            if beyond := [
                tool for tool in tools if level in _TOOLS_OF and common_name(tool) not in _TOOLS_OF[level]
            ]:
                self.warnings.append(
                    f"{key}.allowed_tools cannot grant {', '.join(beyond)}: {level} still holds."
                )
            return project | {"allowed_tools": tools}
        return project

    def _table(
        self, value: object, key: str, known: Mapping[str, object] | tuple[str, ...]
    ) -> dict[str, Any]:
        """DevBridge ignores a key that it does not know. So do we, but not in silence."""
        entry = self._reader.table(value, key or "the file")
        for name in entry.keys() - known:
            hint = "".join(
                f" Did you mean {close}?" for close in get_close_matches(name.lower(), list(known), n=1)
            )
            self.warnings.append(f"{key}{key and '.'}{name} is not a setting, and is ignored.{hint}")
        return {name: item for name, item in entry.items() if name in known and item is not None}

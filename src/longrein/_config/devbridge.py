"""DevBridge's devbridge.config.json, as the tables of our own config."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from longrein._config.schema import ConfigReader
from longrein.agents._internal import common_name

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


class Translation(ConfigReader):
    """Errors and warnings spell each key as their file does."""

    def __init__(self, file: Path, env: Mapping[str, str]) -> None:
        super().__init__(file, env)
        self.folder = Path.cwd()
        self._theirs = {
            "telegram.max_message_length": "defaults.max_message_length",
            "webhooks.max_per_minute": "notifications.rate_limit.max_per_minute",
            **{f"webhooks.{name}": f"notifications.{name}" for name in _NOTIFICATIONS},
            **{f"limits.{ours}": f"defaults.{theirs}" for theirs, ours in _DEFAULTS.items() if ours},
        }

    def spelled(self, key: str) -> str:
        return self._theirs.get(key, key)

    def table(self, value: object, key: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            self.fail(f"{key} is not an object.", "Put it in braces.")
        return value

    def parse(self, data: bytes) -> dict[str, Any]:
        top = self._known(self.parse_json(data), "", (*_TOP, *_OURS_TOO))
        defaults = self._known(top.get("defaults", {}), "defaults", _DEFAULTS)
        telegram = self._known(
            top.get("telegram", {}), "telegram", ("bot_token", "allowed_users", "allowed_groups")
        )
        if "max_message_length" in defaults:
            telegram["max_message_length"] = defaults["max_message_length"]
        commands = self.table(top.get("commands", {}), "commands")
        document = {
            **{name: top[name] for name in ("plugins", *_OURS_TOO) if name in top},
            "telegram": telegram,
            "limits": {
                ours: defaults[theirs] for theirs, ours in _DEFAULTS.items() if ours and theirs in defaults
            },
            "commands": {
                name: line.split() if isinstance(line, str) else line for name, line in commands.items()
            },
            "projects": self._projects(top, defaults),
        }
        if "notifications" in top:
            entry = self._known(top["notifications"], "notifications", (*_NOTIFICATIONS, "rate_limit"))
            rate = self._known(
                entry.pop("rate_limit", {}),
                "notifications.rate_limit",
                ("max_per_minute", "cooldown_seconds"),
            )
            document["webhooks"] = entry | {name: rate[name] for name in rate.keys() - {"cooldown_seconds"}}
        return document

    def _projects(self, top: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
        if "projects" not in top and "project" in top:
            named = self.table(top["project"], "project").get("name") or "default"
            name = self.text(named, "project.name")
            return {name: self._project(name, "project", top["project"], defaults)}
        return {
            name: self._project(name, f"projects.{name}", entry, defaults)
            for name, entry in self.table(top.get("projects", {}), "projects").items()
        }

    def _project(self, name: str, key: str, value: object, defaults: Mapping[str, Any]) -> dict[str, Any]:
        entry = {setting: item for setting, item in self._known(value, key, _PROJECT).items() if item != ""}
        self._theirs |= {
            f"projects.{name}.{ours}": f"{key}.{theirs}" for theirs, ours in _PROJECT.items() if ours
        }
        project: dict[str, Any] = {"agent": "claude"}
        if "model" in defaults and "model" not in entry:
            project["model"] = self.text(defaults["model"], "defaults.model")
        project |= {ours: entry[theirs] for theirs, ours in _PROJECT.items() if ours and theirs in entry}
        level = self.text(project.get("access", "readonly"), f"{key}.permission_level").strip()
        if self.flag(entry.get("skip_permissions", False), f"{key}.skip_permissions") and level != "full":
            self.remarks.append(
                f"{key}.skip_permissions is ignored: it would go beyond {level}, which still holds."
            )
        if "allowed_tools" in entry:
            project["allowed_tools"] = self._tools(entry["allowed_tools"], f"{key}.allowed_tools", level)
        return project

    def _tools(self, value: object, key: str, level: str) -> list[str]:
        written = ",".join(self.strings(value if isinstance(value, list) else [value], key))
        found = re.findall(r"([^\s,(]+)(\s*\([^)]*\)?)?", written)
        tools = [tool for tool, pattern in found if not pattern]
        # Without its pattern, Bash(git:*) would be the whole shell.
        if partial := [tool + pattern for tool, pattern in found if pattern]:
            self.remarks.append(
                f"{key} cannot grant a part of a tool, so these are left out: {', '.join(partial)}."
            )
        if beyond := [
            tool for tool in tools if level in _TOOLS_OF and common_name(tool) not in _TOOLS_OF[level]
        ]:
            self.remarks.append(f"{key} cannot grant {', '.join(beyond)}: {level} still holds.")
        return tools

    def _known(
        self, value: object, key: str, known: Mapping[str, object] | tuple[str, ...]
    ) -> dict[str, Any]:
        """DevBridge ignores a key that it does not know. So do we, but not in silence."""
        entry = self.table(value, key or "the file")
        for name in sorted(entry.keys() - known):
            hint = "".join(
                f" Did you mean {close}?" for close in get_close_matches(name.lower(), list(known), n=1)
            )
            self.remarks.append(f"{key}{key and '.'}{name} is not a setting, and is ignored.{hint}")
        return {name: item for name, item in entry.items() if name in known and item is not None}

"""Where each agent keeps the user's hooks, and what ours are there."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longrein._config import LONGEST_HOOK
from longrein._core.tables import table
from longrein._hooks import protocol
from longrein.agents._internal import read_settings

_OURS = r"\blongrein'? hook event \w"
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
# Codex trusts a hook by its hash, so a release that changes these makes every user approve them again.
_SECONDS = {protocol.STOP: LONGEST_HOOK + 300, protocol.INTERRUPT: 3}
_USUAL_SECONDS = 60
_ABSENT = protocol.to_the_user(
    protocol.nothing_verified("It did not start: install it again, or remove its hooks from this agent.")
)
MODULE_MARK = "// Written by `longrein hook install`, and removed by `longrein hook uninstall`."


@dataclass(frozen=True, kw_only=True)
class HookTarget:
    name: str
    variable: str
    default: str
    """The folder that the variable would name."""
    path: str
    events: Sequence[str] = ()
    """None for an agent that takes a module instead."""
    is_gemini_like: bool = False
    """Its timeouts are in milliseconds, its hooks have names, and its settings may have comments."""

    @property
    def folder(self) -> Path:
        return Path(os.environ.get(self.variable) or self.default).expanduser().absolute()

    @property
    def file(self) -> Path:
        return self.folder / self.path

    @property
    def has_plugin(self) -> bool:
        """Whether ours is turned on in it, which brings the same hooks."""
        turned_on: Mapping[str, object] = {}
        if self.name == "claude":
            turned_on = table(read_settings(self.file), "enabledPlugins")
        elif self.name == "codex":
            plugins = table(read_settings(self.folder / "config.toml"), "plugins")
            turned_on = {name: table(plugin).get("enabled", True) for name, plugin in plugins.items()}
        return any(is_on and name.startswith("longrein@") for name, is_on in turned_on.items())

    def command(self, launcher: Sequence[str]) -> list[str]:
        return [*launcher, "hook", "event", self.name]

    def handlers(self, launcher: Sequence[str]) -> dict[str, dict[str, Any]]:
        return {event: self._handler(protocol.KINDS[event], launcher) for event in self.events}

    def module(self, launcher: Sequence[str]) -> str:
        constants = (
            f"const COMMAND = {json.dumps(self.command(launcher))};\nconst ABSENT = {json.dumps(_ABSENT)};\n"
        )
        parts = (Path(__file__).with_name(name).read_text() for name in ("ask.js", f"{self.name}.js"))
        return "\n".join([MODULE_MARK, constants, *parts])

    def _handler(self, kind: str, launcher: Sequence[str]) -> dict[str, Any]:
        # Without longrein, the shell's exit code would be an error at each step, and for Gemini a block.
        otherwise = shlex.quote(json.dumps(_ABSENT if kind == protocol.STOP else {}))
        command = f"{shlex.join(self.command(launcher))} 2>/dev/null || echo {otherwise}"
        seconds = _SECONDS.get(kind, _USUAL_SECONDS)
        if self.is_gemini_like:
            return {"type": "command", "name": "longrein", "command": command, "timeout": seconds * 1000}
        status = {"statusMessage": "longrein is checking the change"} if kind == protocol.STOP else {}
        return {"type": "command", "command": command, "timeout": seconds, **status}


TARGETS = (
    HookTarget(
        name="claude",
        variable="CLAUDE_CONFIG_DIR",
        default="~/.claude",
        path="settings.json",
        events=(*_EVENTS, "PostToolUseFailure", "StopFailure"),
    ),
    HookTarget(
        name="codex",
        variable="CODEX_HOME",
        default="~/.codex",
        path="hooks.json",
        events=(*_EVENTS, "Interrupt"),
    ),
    HookTarget(
        name="gemini",
        variable="GEMINI_CLI_HOME",
        default="~",
        path=".gemini/settings.json",
        events=("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"),
        is_gemini_like=True,
    ),
    HookTarget(
        name="opencode", variable="XDG_CONFIG_HOME", default="~/.config", path="opencode/plugins/longrein.js"
    ),
    HookTarget(
        name="pi", variable="PI_CODING_AGENT_DIR", default="~/.pi/agent", path="extensions/longrein.js"
    ),
    HookTarget(
        name="qwen",
        variable="QWEN_HOME",
        default="~/.qwen",
        path="settings.json",
        events=(*_EVENTS, "PostToolUseFailure"),
        is_gemini_like=True,
    ),
)


def is_ours(handler: Mapping[str, Any]) -> bool:
    return bool(re.search(_OURS, str(handler.get("command"))))


def own_launcher(state: Path) -> list[str]:
    """The words that start this longrein with this state, whatever the agent's PATH and variables are."""
    script = Path(sysconfig.get_path("scripts"), "longrein")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "longrein"]
    if (on_path := shutil.which("longrein")) and Path(on_path).resolve() == script.resolve():
        program = [str(Path(on_path).absolute())]  # A package manager's link outlasts its upgrades.
    return program if state == Path.home() / ".longrein" else ["env", f"LONGREIN_HOME={state}", *program]

"""The one place that decides what an access level allows, for every agent."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from longrein._core.protected import PROTECTED, PROTECTED_PATHS, is_protected_path
from longrein.agents._access import shell
from longrein.agents._model.events import ActionKind
from longrein.agents._model.options import LaunchOptions


@dataclass(frozen=True, kw_only=True)
class Action:
    """What an agent is about to do, in terms that are the same for all agents."""

    kind: ActionKind
    tool: str
    paths: tuple[Path, ...] = ()
    """Absolute, with links followed: see `resolve`."""
    command: str | None = None
    cwd: Path | None = None
    """Where a command runs; None if the agent does not say."""
    detail: str = ""
    target: str = ""
    """What a tool acts on, such as a host. "Always" covers the tool for this target alone."""
    once: bool = False
    """The request means more than its fields say, so no rule and no prefix can cover it."""
    harmless: bool = False
    """It touches nothing, like a to-do list."""


def resolve(path: str | os.PathLike[str], folder: Path) -> Path:
    """Where a path leads once its links are followed."""
    nameable = re.sub("[\0\ud800-\udc7f\udd00-\udfff]", "\ufffd", os.fspath(path))
    joined = folder / os.path.expanduser(nameable)  # noqa: PTH111
    real = os.path.realpath(joined)
    # The system takes `link/..` from the link's target, and Node from its name. Either may be meant.
    if ".." in joined.parts and real != os.path.realpath(os.path.normpath(joined)):
        return Path(f"/(ambiguous){joined}")
    return Path(real)


def glob_reach(pattern: str) -> str:
    """The folder below which a glob pattern searches."""
    fixed = re.split(r"[*?\[{]", pattern, maxsplit=1)[0]
    wild = pattern[fixed.rfind("/") + 1 :]
    return "/" if ".." in wild or re.search(r"[{,][/~]", wild) else fixed[: fixed.rfind("/") + 1] or "."


def shown(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def decide(
    action: Action, options: LaunchOptions, *, rules: Collection[str], readable: Sequence[Path] = ()
) -> Literal["allow", "allow-by-rule", "ask", "refuse"]:
    """`readable` are the agent's own folders, such as the user's skills."""
    if action.harmless:
        return "allow"
    if not _offered(action, options):
        return "refuse"
    if options.access == "full" or _within_level(action, options, readable):
        return "allow"
    if _allowed_ahead(action, options):
        return "allow-by-rule"
    if options.access == "readonly":
        return "refuse"
    return "allow-by-rule" if rule_for(action, options.project) in rules else "ask"


def describe(action: Action, project: Path) -> str:
    if action.command is not None:
        elsewhere = action.cwd and not action.cwd.is_relative_to(project)
        return f"run {action.command}" + (f" (in {action.cwd})" if elsewhere else "")
    if action.paths:
        return f"{action.kind} " + ", ".join(shown(path, project) for path in action.paths)
    return f"use {action.tool} {action.target}".strip()


def rule_for(action: Action, project: Path) -> str | None:
    """What "always" remembers: this very request, and nothing that merely resembles it."""
    if action.once or (action.cwd and not action.cwd.is_relative_to(project)):
        return None
    if len(action.paths) > 1:
        return f"{action.kind} these: {json.dumps([shown(path, project) for path in action.paths])}"
    return describe(action, project) if action.kind == "tool" or action.command or action.paths else None


def _offered(action: Action, options: LaunchOptions) -> bool:
    # Codex reads through its shell, and has one tool for editing and writing.
    reads = action.command is not None and shell.files_read(action.command, git=True) is not None
    stand_in = "read" if reads else "write" if action.tool == "patch" else action.tool
    return options.offers(action.tool) or options.offers(stand_in)


def _within_level(action: Action, options: LaunchOptions, readable: Sequence[Path]) -> bool:
    project, paths = options.project, action.paths
    if action.once:
        return False
    if action.kind == "edit":
        return options.access != "readonly" and bool(paths) and all(_editable(p, project) for p in paths)
    if action.kind == "command" and action.command and action.cwd:
        # Below the top, git could take a folder that the agent wrote for a repository, config and all.
        operands = shell.files_read(action.command, git=action.cwd == project)
        if operands is None:
            return False
        paths = (action.cwd, *(resolve(operand, action.cwd) for operand in operands))
    elif action.kind != "read":
        return False
    return bool(paths) and all(any(map(path.is_relative_to, (project, *readable))) for path in paths)


def _allowed_ahead(action: Action, options: LaunchOptions) -> bool:
    if action.command is None or action.once:
        return False
    in_project = action.cwd is None or action.cwd.is_relative_to(options.project)
    return in_project and shell.starts_with(action.command, options.allow_commands)


def _editable(path: Path, project: Path) -> bool:
    if not path.is_relative_to(project):
        return False
    if is_protected_path(path.relative_to(project).parts):
        return False
    # Settings may be links to ordinary names in the project.
    return not any(path.is_relative_to(resolve(name, project)) for name in (*PROTECTED, *PROTECTED_PATHS))

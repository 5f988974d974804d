"""The one place that decides what an access level allows, for every agent."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from longrein._core.protected import PROTECTED, PROTECTED_PATHS, is_protected_path
from longrein.agents._access import prefixes, scripts, shell
from longrein.agents._access.paths import resolve, shown
from longrein.agents._access.reading_commands import operands_of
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
    call_id: str | None = field(default=None, compare=False)
    """That of its `ToolCompleted`, if the adapter knows."""
    can_be_diverted: bool = field(default=False, compare=False)
    """Whether the adapter can have this command run by longrein, in place of the agent's own shell."""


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
    if _allowed_ahead(action, options.allow_commands, options.project):
        return "allow-by-rule"
    if options.access == "readonly":
        return "refuse"
    is_remembered = _exact_rule(action, options.project) in rules
    is_covered = is_remembered or _allowed_ahead(action, prefixes.named_by(rules), options.project)
    return "allow-by-rule" if is_covered else "ask"


def beyond_reading(action: Action, project: Path) -> list[scripts.Placed] | None:
    """The parts of a command that do more than read the project. None if they cannot be told apart."""
    if not (action.command and action.cwd and (parts := scripts.placed(action.command, action.cwd))):
        return None
    is_inside = all(part.cwd.is_relative_to(project) for part in parts)
    return [part for part in parts if not _reads(part, project)] if is_inside else None


def describe(action: Action, project: Path) -> str:
    if action.command is not None:
        elsewhere = action.cwd and not action.cwd.is_relative_to(project)
        return f"run {action.command}" + (f" (in {action.cwd})" if elsewhere else "")
    if action.paths:
        return f"{action.kind} " + ", ".join(shown(path, project) for path in action.paths)
    return f"use {action.tool} {action.target}".strip()


def rule_for(action: Action, options: LaunchOptions) -> str | None:
    """What "always" remembers. A person is offered a command's first words. A program has not read those."""
    exact = _exact_rule(action, options.project)
    prefix = (
        prefixes.worth_offering(action.command)
        if exact and action.command and options.asks_a_person
        else None
    )
    return prefixes.as_rule(prefix) if prefix and _allowed_ahead(action, [prefix], options.project) else exact


def _exact_rule(action: Action, project: Path) -> str | None:
    if action.once or (action.cwd and not action.cwd.is_relative_to(project)):
        return None
    if len(action.paths) > 1:
        return f"{action.kind} these: {json.dumps([shown(path, project) for path in action.paths])}"
    return describe(action, project) if action.kind == "tool" or action.command or action.paths else None


def _offered(action: Action, options: LaunchOptions) -> bool:
    # Codex reads through its shell, and has one tool for editing and writing.
    links = shell.split(action.command or "") or ()
    reads = links and all(link.words[0] == "cd" or operands_of(link, git=True) is not None for link in links)
    stand_in = "read" if reads else "write" if action.tool == "patch" else action.tool
    return options.offers(action.tool) or options.offers(stand_in)


def _within_level(action: Action, options: LaunchOptions, readable: Sequence[Path]) -> bool:
    project, paths = options.project, action.paths
    if action.once:
        return False
    if action.kind == "edit":
        return options.access != "readonly" and bool(paths) and all(_editable(p, project) for p in paths)
    if action.kind == "command" and action.command and action.cwd:
        parts = scripts.placed(action.command, action.cwd)
        return parts is not None and all(_reads(part, project, readable) for part in parts)
    return action.kind == "read" and _are_readable(paths, project, readable)


def _reads(command: scripts.Placed, project: Path, readable: Sequence[Path] = ()) -> bool:
    return _are_readable(scripts.paths_read(command, project) or (), project, readable)


def _are_readable(paths: Sequence[Path], project: Path, readable: Sequence[Path]) -> bool:
    return bool(paths) and all(any(map(path.is_relative_to, (project, *readable))) for path in paths)


def _allowed_ahead(action: Action, starts: Sequence[str], project: Path) -> bool:
    if action.command is None or action.once or (action.cwd and not action.cwd.is_relative_to(project)):
        return False
    if (filters := shell.piped_from(action.command, starts)) is None:
        return False
    return all(action.cwd and _reads(scripts.Placed(link, action.cwd), project) for link in filters)


def _editable(path: Path, project: Path) -> bool:
    if not path.is_relative_to(project):
        return False
    if is_protected_path(path.relative_to(project).parts):
        return False
    # Settings may be links to ordinary names in the project.
    return not any(path.is_relative_to(resolve(name, project)) for name in (*PROTECTED, *PROTECTED_PATHS))

"""Whether each agent's hooks will really fire in a project, and then act."""

import asyncio
import fnmatch
import os
import shutil
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longrein import _process
from longrein._core.errors import LongreinError
from longrein._core.tables import table
from longrein._core.text import listing, one_line
from longrein._hooks.admission import config_for
from longrein._process import environments
from longrein._setup.hooks import json_edits
from longrein._setup.hooks.installer import named, read_consent
from longrein._setup.hooks.settings import AgentFile
from longrein._setup.hooks.targets import TARGETS, HookTarget, is_ours, own_launcher
from longrein.agents._internal import hooks_as_codex_sees_them

_INSTALL = "Run `longrein hook install`."
_TIMEOUT = 10.0
_MANAGED_CLAUDE = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


@dataclass(frozen=True, kw_only=True)
class HookStatus:
    agent: str
    file: str | None
    """None if a plugin brings the hooks."""
    installed: bool
    fires: bool = False
    problem: str | None = None
    """Why not, with the remedy."""


async def hook_statuses(state: Path, project: Path, names: Sequence[str] = ()) -> list[HookStatus]:
    """By default, of the agents that are installed or have hooks."""
    statuses = await asyncio.gather(*(_status(target, state, project) for target in named(names) or TARGETS))
    return [status for status in statuses if names or status.installed or shutil.which(status.agent)]


async def _status(target: HookTarget, state: Path, project: Path) -> HookStatus:
    has_plugin = target.has_plugin
    status = HookStatus(
        agent=target.name, file=None if has_plugin else str(target.file), installed=has_plugin
    )
    try:
        file = AgentFile(target)
        status = replace(status, installed=has_plugin or file.has_ours)
        problem = (
            (_plugins_problem() if has_plugin else _files_problem(file, state))
            or (None if shutil.which(target.name) else f"{target.name} was not found on PATH.")
            or await _OBSTACLES[target.name](target, project)
            or await _projects_problem(state, project)
        )
    except LongreinError as error:
        problem = str(error)
    return replace(status, fires=problem is None, problem=problem)


def _plugins_problem() -> str | None:
    return None if shutil.which("longrein") else "The plugin needs longrein on PATH. Put it there."


def _files_problem(file: AgentFile, state: Path) -> str | None:
    if not file.has_ours:
        return f"Its hooks are not installed. {_INSTALL}"
    file.put_in(own_launcher(state))
    if file.text != file.before:
        return f"Its hooks were changed, or are those of another longrein or LONGREIN_HOME. {_INSTALL}"
    return None


async def _projects_problem(state: Path, project: Path) -> str | None:
    if (checkout := read_consent(state).project_at(str(project))) is None:
        return f"They do nothing in {project}. Run `longrein hook install` in a project to add it."
    if await config_for(state, checkout) is None:
        return (
            f"They do nothing in {project}, which is not trusted, since checks cannot be confined. {_INSTALL}"
        )
    return None


def _settings_in(file: Path) -> Mapping[str, object]:
    try:
        return table(json_edits.parse(file.read_text(errors="replace")))
    except (OSError, ValueError, RecursionError):
        return {}


def _switched(files: Sequence[Path], *keys: str, to: bool) -> str | None:
    """The last of the files that has the key decides."""
    values = [(table(_settings_in(file), *keys[:-1]).get(keys[-1]), file) for file in files]
    value, file = next(((value, file) for value, file in reversed(values) if value is not None), (None, None))
    return f"{'.'.join(keys)} in {file} turns them off. Remove it." if value is to else None


async def _claudes(target: HookTarget, project: Path) -> str | None:
    managed = _MANAGED_CLAUDE / "managed-settings.json"
    files = [target.file, project / ".claude/settings.json", project / ".claude/settings.local.json", managed]
    return (
        _switched(files, "disableAllHooks", to=True)
        or _switched([managed], "allowManagedHooksOnly", to=True)
        or _variable_among("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
        or await _what_claude_rejects_in(target.file)
    )


async def _what_claude_rejects_in(file: Path) -> str | None:
    """One wrong value can make it pass over the whole file."""
    env = {**environments.inherited(), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    outcome = await _process.run(["claude", "doctor"], cwd=Path("/"), env=env, timeout=_TIMEOUT, keep=65536)
    listed = outcome.output.partition("Invalid settings\n")[2].partition("\n\n")[0].splitlines()
    found = next((one_line(line.removeprefix("- ")) for line in listed if str(file) in line), None)
    return found and f"Claude Code may pass over all of a file that it finds invalid. Mend this: {found}"


def _variable_among(*names: str) -> str | None:
    found = next(
        (name for name in names if os.environ.get(name, "").lower() in ("1", "true", "yes", "on")), None
    )
    return found and f"{found} turns them off. Unset it."


async def _codexs(target: HookTarget, project: Path) -> str | None:
    hooks = [hook for hook in await hooks_as_codex_sees_them(project) if is_ours(hook)]
    on = [hook for hook in hooks if hook.get("enabled")]
    trusted = [hook for hook in on if hook.get("trustStatus") in ("trusted", "managed")]

    def missing_from(some: Sequence[Mapping[str, object]]) -> str:
        present = {str(hook.get("eventName")).casefold() for hook in some}
        return listing([event for event in target.events if event.casefold() not in present], 6)

    if events := missing_from(hooks):
        return f"Codex does not load {events}. See that features.hooks is not false in its config.toml."
    if events := missing_from(on):
        return f"{events}: turned off in Codex. Turn that on with `/hooks` there."
    if events := missing_from(trusted):
        return f"Codex skips {events} until you trust them. Start `codex`, which asks, or use `/hooks` there."
    return None


async def _geminis(target: HookTarget, project: Path) -> str | None:
    files = [target.file, project / ".gemini/settings.json"]
    for file in files:
        if (
            isinstance(off := table(_settings_in(file), "hooksConfig").get("disabled"), list)
            and "longrein" in off
        ):
            return f"They are turned off in {file}. Use `/hooks enable longrein` in Gemini."
    asks = not _switched(files[:1], "security", "folderTrust", "enabled", to=False)
    if asks and not _gemini_trusts(project, target.file.with_name("trustedFolders.json")):
        return "Gemini runs no hook in a folder that it does not trust. Start it here, and trust this one."
    return _switched(files, "hooksConfig", "enabled", to=False)


def _gemini_trusts(project: Path, rules_file: Path) -> bool:
    rules = _settings_in(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or rules_file))
    covering = [
        (len(path), level)
        for path, level in rules.items()
        if project.is_relative_to((Path(path).parent if level == "TRUST_PARENT" else Path(path)).resolve())
    ]
    is_listed = bool(covering) and max(covering, key=lambda rule: rule[0])[1] != "DO_NOT_TRUST"
    return is_listed or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"


async def _opencodes(target: HookTarget, project: Path) -> str | None:
    return _variable_among("OPENCODE_PURE")


async def _pis(target: HookTarget, project: Path) -> str | None:
    entries = _settings_in(file := target.folder / "settings.json").get("extensions")
    for entry in map(str, entries if isinstance(entries, list) else ()):
        names = (target.path, str(target.file), target.file.name)
        if entry.startswith(("-", "!")) and any(
            fnmatch.fnmatch(n, entry[1:].removeprefix("./")) for n in names
        ):
            return f"{file} turns the extension off. Turn it on with `pi config`."
    return None


async def _qwens(target: HookTarget, project: Path) -> str | None:
    files = [target.file, project / ".qwen/settings.json"]
    return _switched(files, "disableAllHooks", to=True) or _variable_among(
        "QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"
    )


_OBSTACLES: Mapping[str, Callable[[HookTarget, Path], Awaitable[str | None]]] = {
    "claude": _claudes,
    "codex": _codexs,
    "gemini": _geminis,
    "opencode": _opencodes,
    "pi": _pis,
    "qwen": _qwens,
}

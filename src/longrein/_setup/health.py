"""Looking the machine over: agents, build tools and the state folder."""

import asyncio
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from longrein import _process
from longrein._config import Config, config_file, load_config, load_settings
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line
from longrein._git.repository import project_of
from longrein._process import environments
from longrein._service.instance import running_daemon
from longrein._setup.environment import read_environment
from longrein._setup.hooks.status import HookStatus, hook_statuses
from longrein._tasks.store.database import State
from longrein.agents import AgentStatus
from longrein.agents._internal import statuses
from longrein.verify._internal import Overview, bubblewrap, needed_programs, overview_of

_TIMEOUT = 10.0
_INSTALL_GIT = "Install git: longrein needs it to see what changed."


@dataclass(frozen=True, kw_only=True)
class ToolStatus:
    name: str
    path: str | None = None
    version: str | None = None
    problem: str | None = None


@dataclass(frozen=True, kw_only=True)
class Health:
    ok: bool
    """Whether a task could run: git, the state folder, and at least one agent are in order."""
    python: str
    state: ToolStatus
    daemon: ToolStatus | None
    """None if the config has no bot."""
    agents: list[AgentStatus]
    tools: list[ToolStatus]
    project: Overview | None
    """None outside a git repository."""
    hooks: list[HookStatus]
    """Of the agents that have them."""
    github: list[ToolStatus]
    """For each of `github.projects`."""


async def examine(state: Path, folder: str) -> Health:
    """A package manager is looked for only if the project in that folder has its lockfile."""
    try:
        project = await project_of(folder)
    except UsageError as error:
        if error.code != "missing-tool":  # No git, which is reported below.
            raise
        project = Path(folder)
    for_checks = ((program.name, program.remedy, program.version) for program in needed_programs(project))
    wanted = [("git", _INSTALL_GIT), *for_checks, ("bwrap", bubblewrap.INSTALL_IT)]
    problem, config = None, Config()
    try:
        with State(state):
            config = load_config(state)
    except LongreinError as error:
        problem = str(error)
    agents = await statuses(config.agents)
    tools = await asyncio.gather(*(_tool(*tool) for tool in wanted))
    git = next(tool for tool in tools if tool.name == "git")
    return Health(
        ok=not problem and not git.problem and any(not agent.problem for agent in agents),
        python=sys.version.split()[0],
        state=ToolStatus(name="state", path=str(state), problem=problem),
        daemon=None if problem else _daemon(state),
        agents=agents,
        tools=tools,
        project=None if git.problem else await overview_of(project),
        hooks=[] if problem else [hook for hook in await hook_statuses(state, project) if hook.installed],
        github=[] if problem else await _github(state),
    )


def _daemon(state: Path) -> ToolStatus | None:
    if not (file := config_file(state)).is_file():
        return None
    try:
        if not load_settings(file, {**os.environ, **read_environment(state)}).channels:
            return None
    except LongreinError as error:
        return ToolStatus(name="daemon", path=str(file), problem=str(error))
    if running_daemon(state) is None:
        return ToolStatus(name="daemon", problem="It is not running. Start it with `longrein serve`.")
    return ToolStatus(name="daemon", path=str(file))


async def _github(state: Path) -> list[ToolStatus]:
    try:
        env = {**os.environ, **read_environment(state)}
        settings = load_settings(file if (file := config_file(state)).is_file() else None, env)
    except LongreinError:  # The daemon's line tells of it.
        return []
    if not (github := settings.channels.get("github")):
        return []
    from longrein._setup.github import try_repository

    # As the service has them.
    os.environ.update({name: value for name, value in env.items() if name.startswith(("GH_", "GITHUB_"))})
    found = []
    for name in github.projects:
        folder = settings.projects[name].path
        try:
            found.append(ToolStatus(name=name, path=await try_repository(folder, github.token)))
        except LongreinError as error:
            found.append(ToolStatus(name=name, path=str(folder), problem=str(error)))
    return found


async def _tool(name: str, remedy: str, question: str = "--version") -> ToolStatus:
    env = environments.for_checks()
    if (path := _process.find_program(name, env)) is None:
        return ToolStatus(name=name, problem=f"{name} was not found on PATH. {remedy}")
    try:
        outcome = await _process.run(
            [path, question],
            cwd=Path("/"),
            env=env,
            timeout=_TIMEOUT,
            keep=4096,
        )
    except LongreinError as error:
        return ToolStatus(name=name, path=path, problem=str(error))
    if outcome.exit_code != 0:
        return ToolStatus(
            name=name, path=path, problem=f"{name} does not work: {one_line(outcome.output)} Reinstall it."
        )
    version = re.search(r"\d+(?:\.\d+)+", outcome.output)
    problem = await bubblewrap.problem(env) if name == "bwrap" else None  # Its version shows nothing.
    return ToolStatus(name=name, path=path, version=version[0] if version else None, problem=problem)

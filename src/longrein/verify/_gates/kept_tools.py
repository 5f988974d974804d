"""Checkers that a project names and has not installed. They are kept in longrein's state."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from longrein import _process
from longrein._core.disk import locks
from longrein._core.disk.state import prepare
from longrein._core.errors import LongreinError
from longrein.verify._model.checkers import CheckerProgram, GatePlan
from longrein.verify._model.contract import UnverifiableError, Workspace

_INSTALL_TIMEOUT = 600.0


def version_of(package: str, plan: GatePlan, workspace: Workspace) -> str | None:
    """The one that its hook or some command of CI asks for."""
    return (plan.step.hook and plan.step.hook.version) or workspace.routine.pins.get(package)


async def best_of(
    name: str,
    *,
    own: Path | None,
    version: str | None,
    installs: Callable[[Path], Sequence[Sequence[str]]],
    workspace: Workspace,
    inside: str = "bin",
    env: Callable[[Path], Mapping[str, str]] = lambda folder: {},
    must_be_kept: bool = False,
) -> CheckerProgram:
    """The project's own program, or that on PATH, unless `installs` can get the version that is wanted.

    `installs` gives the commands that put it in a folder, where it is found `inside`.
    """
    at_hand = str(own) if own else _process.find_program(name, workspace.env)
    found = await _version(at_hand, workspace) if at_hand and version else None
    if at_hand and not must_be_kept and (not version or f"{found}.".startswith(f"{version}.")):
        return CheckerProgram(argv=[at_hand])
    key = (__name__, name, repr(installs(Path())))
    if key not in workspace.notes:  # An install that failed is not tried again for the base.
        workspace.notes[key] = await _kept(name, key[2], installs, env, workspace)
    if isinstance(kept := workspace.notes[key], Path):
        return CheckerProgram(argv=[str(kept / inside / name)])
    if not at_hand:
        raise UnverifiableError(f"{name} is not installed.", kept, code="missing-tool")
    differs = version and found != version
    return CheckerProgram(argv=[at_hand], remark=f"{name} {found} stood in for {version}." if differs else "")


async def _version(program: str, workspace: Workspace) -> str | None:
    try:
        found = re.search(r"\d+(?:\.\d+)+", await workspace.ask([program, "--version"], "."))
    except UnverifiableError:
        return None
    return found[0] if found else None


async def _kept(
    name: str,
    recipe: str,
    installs: Callable[[Path], Sequence[Sequence[str]]],
    env: Callable[[Path], Mapping[str, str]],
    workspace: Workspace,
) -> Path | str:
    """Its folder, or why there is none."""
    # Confined checks may write here, so no other project shares it.
    digest = hashlib.sha256(repr((recipe, workspace.project)).encode()).hexdigest()[:16]
    folder = workspace.state / "environments" / f"{name}-{digest}"
    if (folder / "installed").exists():
        return folder
    if not (workspace.install and installs(folder)):
        return "Install it, or let longrein." if installs(folder) else "Install it."
    try:
        prepare(workspace.state)
        folder.mkdir(parents=True, exist_ok=True)
        async with locks.working_tree(folder, workspace.state, lambda: None):
            if not (folder / "installed").exists():
                async with asyncio.timeout(_INSTALL_TIMEOUT):
                    for argv in installs(folder):
                        await workspace.ask(argv, str(folder), env(folder))
                (folder / "installed").touch()
    except (LongreinError, TimeoutError):
        return "It could not be installed, either. Is the network up?"
    return folder

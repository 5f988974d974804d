"""Running a script in the confinement and the environment of a project's checks."""

import contextlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from longrein import _process
from longrein._core.errors import LongreinError
from longrein._git.trees import Change
from longrein.verify._confinement import bubblewrap
from longrein.verify._lab.workspace import opened
from longrein.verify._model.contract import SHELL_VARIABLES, BuildJob, Check, Subject, Workspace
from longrein.verify._model.options import Options
from longrein.verify._project import layout
from longrein.verify._project.project_file import parse_project_file
from longrein.verify._project.selection import Graph
from longrein.verify._routine.base_files import BaseFiles
from longrein.verify._shell.recognition import is_a_check
from longrein.verify._toolchains.registry import TOOLCHAINS

Write = Callable[[bytes], None]


class ProjectShell:
    def __init__(self, subject: Subject, options: Options) -> None:
        """Of the subject, only the base and its longrein.toml count."""
        self._subject = subject
        self._options = options
        self._root = subject.trees.repository.root
        self._base: BaseFiles | None = None
        self._confines: bool | None = None

    @property
    def may_run_unconfined(self) -> bool:
        return self._options.confine != "require"

    async def confines(self) -> bool:
        if self._confines is None:
            self._confines = self._options.confine != "off" and await bubblewrap.problem(os.environ) is None
        return self._confines

    async def is_a_check(self, words: Sequence[str], cwd: Path) -> bool:
        trees, settings = self._subject.trees, parse_project_file(self._subject.project_file)
        if self._base is None:
            entries = await trees.entries(self._subject.tree)
            self._base = BaseFiles(
                self._root, (), [Change(path=p, old=e, new=None) for p, e in entries.items()], trees
            )
        command = [*dropwhile(lambda word: re.match(r"[A-Za-z_]\w*=", word), words)]
        folder = str(cwd.relative_to(self._root))
        return bool(command) and await self._base.read_by(
            lambda base: is_a_check(command, folder, base, settings)
        )

    async def run(self, script: str, cwd: Path, *, offline: bool, write: Write) -> int:
        # What was allowed for being confined must not run without.
        options = replace(
            self._options, confine="require" if await self.confines() else "off", offline=offline
        )
        async with opened(self._subject, options) as (workspace, _):
            variables = await _prepare(workspace, workspace.from_top(cwd), write, installs=not offline)
            shell = _process.find_program("bash", workspace.env) or "/bin/sh"
            outcome = await workspace.executor.execute(
                [shell, "-c", "--", script], cwd=cwd, env={**workspace.env, **variables}, on_output=write
            )
            if outcome.exit_code and (obstacle := workspace.executor.obstacle(outcome.output)):
                write(f"\n[longrein: {obstacle} Only the user can do that.]\n".encode())
        if outcome.exit_code is None:
            write(b"\n[longrein: it ran out of time.]\n")
            return 124
        return outcome.exit_code if outcome.exit_code >= 0 else 128 - outcome.exit_code


async def _prepare(workspace: Workspace, folder: str, write: Write, *, installs: bool) -> Mapping[str, str]:
    """Install what the checks of that folder would, and return the variables that they would get."""
    workspace, variables = replace(workspace, install=installs, changed=()), dict[str, str]()
    for facts in TOOLCHAINS:
        if not (
            facts.needs_preparing and facts.load and any(p.endswith(facts.signs) for p in workspace.files)
        ):
            continue
        toolchain = facts.load()
        modules = [module for module in await toolchain.survey(workspace) if not module.problem]
        around = [module for module in modules if layout.contains(module.path, folder)]
        if not (
            module := max(
                around, key=lambda m: len(m.path), default=modules[0] if len(modules) == 1 else None
            )
        ):
            continue
        needed = Graph(modules).with_dependencies([module])
        job = BuildJob(
            root=module.build_root,
            test=[module],
            build=[m for m in needed if m.build_root == module.build_root],
        )
        try:
            async with contextlib.aclosing(toolchain.checks(job, workspace)) as checks:
                async for check in checks:
                    if not (isinstance(check, Check) and check.kind == "install"):
                        break
                    await workspace.ask(check.argv, check.folder or job.root, check.env)
        except LongreinError as error:
            if installs:
                write(f"[longrein: {error}]\n".encode())
        variables |= workspace.notes.get(SHELL_VARIABLES, {}).get(module.id, {})
    return variables
